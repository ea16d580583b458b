from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import from_spans, in_order
from ._overlay import Overlay, native_device, require_loaded


@dataclass(frozen=True)
class TensorInfo:
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]  # -1 where a size depends on the data


class Session:
    """A compiled model, loaded into a device.

    `device` is "emulator", "rtl" (the core under Verilator), a `pynq.Overlay`, or "board" for a Zynq whose bitstream
    something else has loaded. `dma` names the overlay's AXI DMA if it has several, and `timeout` is the seconds that a
    board's core may go without progress.
    """

    def __init__(
        self,
        tmodel: str | os.PathLike[str],
        device: Literal["emulator", "rtl", "board"] | Overlay = "emulator",
        *,
        dma: str | None = None,
        timeout: float | None = None,
    ) -> None:
        self._loaded: _native.Session | None = _native.Session(Path(tmodel), native_device(device, dma), timeout)
        self._overlay = None if isinstance(device, str) else device
        self._lock = threading.Lock()

    def get_inputs(self) -> list[TensorInfo]:
        return [TensorInfo(name, np.dtype(dtype), tuple(shape)) for name, dtype, shape in self._open().inputs()]

    def get_outputs(self) -> list[TensorInfo]:
        return [TensorInfo(name, np.dtype(dtype), tuple(shape)) for name, dtype, shape in self._open().outputs()]

    def run(self, feeds: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """From the inputs by name to the outputs by name. A longer first axis is several runs.

        After several runs, an output whose size depends on the data is an array of objects: one array for each run.
        """
        with self._lock:
            native = self._open()
            if self._overlay is not None:
                require_loaded(self._overlay)
            results = native.run(in_order(feeds, [name for name, _, _ in native.inputs()]))
            for caution in native.take_warnings():
                warnings.warn(caution, stacklevel=2)
            return {name: from_spans(result) for (name, _, _), result in zip(native.outputs(), results)}

    @property
    def step_times(self) -> dict[str, float]:
        """The seconds that the last `run` spent in each step."""
        with self._lock:
            return self._open().step_times()

    @property
    def cycles(self) -> int | None:
        """Of the last inference on the RTL; None on other devices."""
        with self._lock:
            return self._open().cycles()

    def close(self) -> None:
        """Frees the device's memory now."""
        with self._lock:
            self._loaded = None

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self) -> _native.Session:
        if self._loaded is None:
            raise _native.Error("the session is closed")
        return self._loaded
