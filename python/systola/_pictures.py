"""Pictures on their way to a model, and what it finds in them."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import from_npy

Detector = Literal["yolov5", "yolov8", "yolox", "boxes", "none"]
# These are evaluated, and Python 3.9 has no | for types.
PathLike = Union[str, os.PathLike[str]]  # noqa: UP007
Picture = Union[PathLike, ArrayLike]  # noqa: UP007


def image_request(
    size: int | Sequence[int] | None,
    mean: ArrayLike | None,
    scale: ArrayLike | None,
    bgr: bool | None,
    detect: Detector | None,
) -> _native.ImageRequest:
    def listed(values: ArrayLike | None) -> list[Any]:
        return [] if values is None else list(np.ravel(values).tolist())

    return _native.ImageRequest(listed(size), listed(mean), listed(scale), bgr, detect)


def class_names(labels: PathLike | Sequence[str] | None) -> list[str]:
    return _native.read_class_names(Path(labels)) if isinstance(labels, (str, os.PathLike)) else list(labels or ())


def _array(described: tuple[bytes, tuple[int, int, int]]) -> NDArray[np.uint8]:
    pixels, shape = described
    return np.frombuffer(pixels, np.uint8).reshape(shape).copy()


@dataclass(frozen=True)
class Frame:
    pixels: NDArray[np.uint8]
    bgr: bool
    file: Path | None = None


def frames_of(pictures: PathLike | Iterable[Picture], bgr: bool, channels: int) -> Iterator[Frame]:
    """Reads each file when its turn comes, with the channels of the model's input."""
    for picture in [pictures] if isinstance(pictures, (str, os.PathLike)) else pictures:
        if not isinstance(picture, (str, os.PathLike)):
            yield _frame_of(picture, bgr)
            continue
        files, cautions = _native.list_pictures(Path(picture))
        for caution in cautions:
            warnings.warn(caution, stacklevel=3)
        for file in files:
            yield Frame(_array(_native.read_picture(file, channels)), False, file)


def _pixels_of_pillow(image: Any) -> NDArray[Any]:
    """As the image's file would be read: upright, and in bytes of grey or of colours."""
    from PIL import ImageOps  # whoever has such an image has Pillow

    image = ImageOps.exif_transpose(image)
    # Pillow would clip wider numbers to 255.
    if image.mode.startswith("I;16"):
        return (np.asarray(image) >> 8).astype(np.uint8)
    return np.asarray(image if image.mode in ("L", "RGB", "RGBA", "I", "F") else image.convert("RGB"))


def _frame_of(picture: Any, bgr: bool) -> Frame:
    if hasattr(picture, "getexif"):
        picture, bgr = _pixels_of_pillow(picture), False
    # A copy, since a camera may fill its buffer again before the result is drawn.
    pixels = np.array(picture, order="C")
    if pixels.dtype != np.uint8 or pixels.ndim not in (2, 3):
        raise _native.Error(
            f"a frame is uint8 of the shape [height, width, channels], not {pixels.dtype} of {list(pixels.shape)}"
        )
    return Frame(np.atleast_3d(pixels), bgr)


@dataclass(frozen=True)
class Sighting:
    """An object in a picture, or one of the classes that the whole picture may be of."""

    class_index: int
    name: str
    score: float
    box: tuple[float, ...] | None = None  # left, top, right and bottom, in the picture's own pixels
    mask: NDArray[np.bool_] | None = field(default=None, repr=False, compare=False)


class Result:
    """What a model made of one picture. In a notebook it shows its drawing."""

    def __init__(self, shot: _native.Shot, frame: Frame, output_names: Sequence[str]) -> None:
        self._shot, self._frame, self._output_names = shot, frame, output_names
        self.file = frame.file

    @cached_property
    def outputs(self) -> dict[str, NDArray[Any]]:
        return dict(zip(self._output_names, map(from_npy, self._shot.outputs())))

    @cached_property
    def objects(self) -> list[Sighting]:
        """Of a detector, best first."""
        return [
            Sighting(index, name, score, tuple(box), _array(self._shot.mask(i))[..., 0] != 0 if has_mask else None)
            for i, (index, name, score, box, has_mask) in enumerate(self._shot.objects())
        ]

    @cached_property
    def classes(self) -> list[Sighting]:
        """Of a classifier, best first."""
        return [Sighting(index, name, score) for index, name, score, _, _ in self._shot.classes()]

    def draw(self) -> NDArray[np.uint8]:
        """The picture with its boxes, masks or class, or the picture that the model gives. BGR if the frame was."""
        drawing = self._draw_rgb()
        return np.ascontiguousarray(drawing[..., ::-1]) if self._frame.bgr else drawing

    def save(self, path: PathLike) -> None:
        """Writes that drawing as a PNG, a JPEG or a BMP."""
        Path(path).write_bytes(_native.encode_picture(self._draw_rgb(), Path(path)))

    def _draw_rgb(self) -> NDArray[np.uint8]:
        pixels = self._frame.pixels
        if self.file is not None and pixels.shape[2] == 1:
            pixels = _array(_native.read_picture(self.file, 3))
        return _array(self._shot.draw(pixels, self._frame.bgr))

    def _repr_png_(self) -> bytes | None:
        try:
            return _native.encode_picture(self._draw_rgb(), Path("result.png"))
        except _native.Error:
            return None  # the outputs are nothing that can be drawn, so the notebook shows the text

    def __repr__(self) -> str:
        return f"Result({self.objects or self.classes})"
