from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from . import _native, _pictures
from ._arrays import to_npy
from ._compile import ModelProto, Samples, arrays_or_paths, open_model, warn_of
from ._pictures import PathLike


@dataclass(frozen=True, repr=False)
class Verification:
    """It prints as `systola verify` does, and is true if every output is within the tolerance."""

    errors: dict[str, float]  # the relative RMS error of each output
    layers: list[dict[str, Any]]
    top_one: dict[str, int] | None  # with labels
    tolerance: float
    fault: str  # the layer at fault and the remedy, or empty
    text: str

    def __bool__(self) -> bool:
        return not self.fault

    def __repr__(self) -> str:
        return self.text.rstrip()


def verify(
    model: PathLike | ModelProto,
    arch: PathLike,
    inputs: Samples,
    *,
    labels: PathLike | ArrayLike | None = None,
    class_names: PathLike | Sequence[str] | None = None,
    tolerance: float | None = None,
    layer_runs: int = 8,
    board: str | None = None,
    clock: float | None = None,
    axi_width: int | None = None,
    dram_latency: int | None = None,
    **options: Any,
) -> Verification:
    """Compiles a model, and compares it with the float model on the inputs, layer by layer.

    `inputs` are arrays by name, or files and folders. `labels` are the samples' true classes, as an array or its file.
    Without them, subfolders give the classes, and `class_names` helps to number those. The options are `compile`'s.
    """
    if layer_runs < 1 or not (tolerance is None or tolerance >= 0):
        raise _native.Error("layer_runs must be at least 1, and tolerance at least 0")
    job = open_model(model, **options)
    labels_path = Path(labels) if isinstance(labels, (str, os.PathLike)) else None
    found = _native.verify(
        job,
        Path(arch),
        _native.BusRequest(board, clock, axi_width, dram_latency),
        *arrays_or_paths(inputs, job),
        None if labels is None or isinstance(labels, (str, os.PathLike)) else to_npy(labels),
        labels_path,
        _pictures.class_names(class_names),
        tolerance,
        layer_runs,
    )
    warn_of(found.pop("warnings"))
    return Verification(**found)
