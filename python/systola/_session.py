from __future__ import annotations

import contextlib
import os
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import from_spans, in_order
from ._overlay import Overlay, native_device, require_loaded
from ._pictures import Detector, Frame, PathLike, Picture, Result, class_names, frames_of, image_request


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
        # The collector may end an abandoned stream while its thread holds the lock.
        self._lock = threading.RLock()
        self._is_streaming = False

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

    def stream(
        self,
        pictures: PathLike | Iterable[Picture],
        *,
        bgr: bool = False,
        detect: Detector | None = None,
        score: float | None = None,
        iou: float | None = None,
        labels: PathLike | Sequence[str] | None = None,
        top: int = 5,
        draw_as: Literal["auto", "mask", "picture"] = "auto",
        image_size: int | Sequence[int] | None = None,
        image_mean: ArrayLike | None = None,
        image_scale: ArrayLike | None = None,
        image_bgr: bool | None = None,
    ) -> Iterator[Result]:
        """A result for each picture, in order. The device runs one while the next is prepared and the last is used.

        A picture is a file, a folder of them, or a uint8 array of any height and width; `bgr` says that the arrays
        have blue first, as OpenCV's do. The other options are those of `systola emulate`, and by default as the model
        was compiled.
        """
        with self._lock:
            if self._is_streaming:
                raise _native.Error("the session is running another stream; finish or close that one first")
            channels = self._open().expect_frames(
                image_request(image_size, image_mean, image_scale, image_bgr, detect),
                _native.FindingOptions(score, iou, top, class_names(labels), draw_as),
            )
            self._is_streaming = True
        try:
            running = None
            for frame in frames_of(pictures, bgr, channels):
                yield from self._turn(running, frame)
                running = frame
            yield from self._turn(running, None)
        finally:
            self._end_stream()

    def detect(self, picture: Picture, **options: Any) -> Result:
        """The result of one picture, with the options of `stream`."""
        if isinstance(picture, (str, os.PathLike)) and os.path.isdir(picture):
            raise _native.Error(f"{picture} is a folder; give it to stream")
        (result,) = self.stream([picture], **options)
        return result

    def _turn(self, running: Frame | None, following: Frame | None) -> list[Result]:
        """Starts the following frame, and gives the result of the one that was running."""
        with self._lock:
            native = self._open()
            if self._overlay is not None:
                require_loaded(self._overlay)
            shot = native.push_frame(following.pixels, following.bgr) if following else native.finish_frames()
            if shot is None or running is None:
                return []
            for caution in native.take_warnings():
                warnings.warn(caution, stacklevel=3)
            return [Result(shot, running, [name for name, _, _ in native.outputs()])]

    def _end_stream(self) -> None:
        """Waits for a frame whose result nobody wants."""
        with self._lock, contextlib.suppress(_native.Error):
            self._is_streaming = False
            if self._loaded is not None:
                self._loaded.finish_frames()

    @property
    def step_times(self) -> dict[str, float]:
        """The seconds that the last `run`, or the last result's frame, spent in each step."""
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
            self._end_stream()
            self._loaded = None

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self) -> _native.Session:
        if self._loaded is None:
            raise _native.Error("the session is closed")
        return self._loaded
