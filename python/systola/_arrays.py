"""Arrays cross into C++ as .npy bytes, so that they are read exactly as the command line reads files."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import Error


def to_npy(array: ArrayLike) -> bytes:
    stream = io.BytesIO()
    np.save(stream, np.asarray(array), allow_pickle=False)
    return stream.getvalue()


def from_npy(contents: bytes) -> NDArray[Any]:
    array: NDArray[Any] = np.load(io.BytesIO(contents), allow_pickle=False)
    return array


def from_spans(spans: Sequence[bytes]) -> NDArray[Any]:
    """One output, whose runs are joined already unless their sizes depend on the data."""
    if len(spans) == 1:
        return from_npy(spans[0])
    runs = np.empty(len(spans), object)
    for run, contents in enumerate(spans):
        runs[run] = from_npy(contents)
    return runs


def in_order(feeds: Mapping[str, ArrayLike], names: Sequence[str]) -> list[bytes]:
    """The arrays of the named inputs. Refuses a missing input and an unknown one."""
    if not isinstance(feeds, Mapping):
        raise TypeError(f"expected a dict from input names to arrays, with the keys {list(names)}")
    if set(feeds) != set(names):
        raise Error(f"the model's inputs are {list(names)}, not {list(feeds)}")
    return [to_npy(feeds[name]) for name in names]
