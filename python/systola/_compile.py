from __future__ import annotations

import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Protocol, Union

from numpy.typing import ArrayLike

from . import _native
from ._arrays import in_order, to_npy
from ._pictures import Detector, PathLike, image_request

# This is evaluated, and Python 3.9 has no | for types.
Samples = Union[Mapping[str, ArrayLike], PathLike, Sequence[PathLike]]  # noqa: UP007


class ModelProto(Protocol):
    """An `onnx.ModelProto`, described so that this package does not need `onnx`."""

    def SerializeToString(self) -> bytes: ...


def compile(
    model: PathLike | ModelProto,
    arch: PathLike,
    target: PathLike = ".",
    *,
    name: str | None = None,
    outputs: Sequence[str] = (),
    input_shapes: Mapping[str, Sequence[int | None]] | None = None,
    pin: Mapping[str, ArrayLike] | None = None,
    calibration: Samples | None = None,
    host_ops: bool | Literal["ends"] = True,
    tune: Literal["systola", "tensil"] = "systola",
    strategy: Literal["local-isolated", "local-vars", "local-consts", "local-vars-and-consts"] = "local-vars",
    axi_width: int | None = None,
    dram_latency: int | None = None,
    board: str | None = None,
    clock: float | None = None,
    precision: Literal[8, 16, "auto"] = "auto",
    max_error: float | None = None,
    detect: Detector | None = None,
    image_size: int | Sequence[int] | None = None,
    image_mean: ArrayLike | None = None,
    image_scale: ArrayLike | None = None,
    image_bgr: bool | None = None,
) -> Path:
    """Compiles an ONNX model or a frozen graph into the folder `target`, and returns the path of its .tmodel.

    `arch` is a .tarch file or a preset's name. `name` stands in for the model's file name, from which the artifacts
    take theirs; a ModelProto's is "model.onnx". `calibration` holds each input's samples along its first axis, or
    names their files and folders. `pin` makes inputs constants. The other options are those of `systola compile`. As
    there, an architecture that is named after a board implies that board, unless `axi_width` or `dram_latency` is
    given. `clock` is in MHz.
    """
    job = open_model(
        model,
        outputs=outputs,
        input_shapes=input_shapes,
        pin=pin,
        calibration=calibration,
        host_ops=host_ops,
        tune=tune,
        strategy=strategy,
        precision=precision,
        max_error=max_error,
        detect=detect,
        image_size=image_size,
        image_mean=image_mean,
        image_scale=image_scale,
        image_bgr=image_bgr,
    )
    bus = _native.BusRequest(board, clock, axi_width, dram_latency)
    tmodel, cautions = job.compile(Path(arch), bus, Path(target), name or file_name(model))
    warn_of(cautions)
    return tmodel


def open_model(
    model: PathLike | ModelProto,
    *,
    outputs: Sequence[str] = (),
    input_shapes: Mapping[str, Sequence[int | None]] | None = None,
    pin: Mapping[str, ArrayLike] | None = None,
    calibration: Samples | None = None,
    host_ops: bool | str = True,
    tune: str = "systola",
    strategy: str = "local-vars",
    precision: int | str = "auto",
    max_error: float | None = None,
    detect: Detector | None = None,
    image_size: int | Sequence[int] | None = None,
    image_mean: ArrayLike | None = None,
    image_scale: ArrayLike | None = None,
    image_bgr: bool | None = None,
) -> _native.CompileJob:
    """Imports a model with the options that compile, verify and explore share."""
    require_workstation()
    with _as_file(model) as path:
        job = _native.CompileJob(
            model=path,
            outputs=[outputs] if isinstance(outputs, str) else list(outputs),
            input_shapes={key: list(shape) for key, shape in (input_shapes or {}).items()},
            pin={key: to_npy(value) for key, value in (pin or {}).items()},
            host_ops=host_ops if isinstance(host_ops, str) else str(bool(host_ops)).lower(),
            tune=tune,
            strategy=strategy,
            precision=str(precision),
            max_error=max_error,
            image=image_request(image_size, image_mean, image_scale, image_bgr, detect),
        )
    if calibration is not None:
        warn_of(job.calibrate(*arrays_or_paths(calibration, job)), depth=2)
    return job


def arrays_or_paths(samples: Any, job: _native.CompileJob) -> tuple[list[bytes], list[Path]]:
    """One of the two lists is empty."""
    paths = samples if isinstance(samples, (list, tuple)) else [samples]
    if paths and all(isinstance(path, (str, os.PathLike)) for path in paths):
        return [], [Path(path) for path in paths]
    return in_order(samples, job.input_names()), []


def require_workstation() -> None:
    if _native.runtime_only:
        raise _native.Error("this installation has the runtime alone. Compile on a workstation, and copy the artifacts")


def file_name(model: PathLike | ModelProto) -> str:
    return Path(model).name if isinstance(model, (str, os.PathLike)) else "model.onnx"


def warn_of(cautions: Sequence[str], depth: int = 1) -> None:
    """`depth` counts this package's functions between the user's code and this one."""
    for caution in cautions:
        warnings.warn(caution, stacklevel=depth + 2)


@contextmanager
def _as_file(model: PathLike | ModelProto) -> Iterator[Path]:
    if isinstance(model, (str, os.PathLike)):
        yield Path(model)
        return
    if not hasattr(model, "SerializeToString"):
        raise TypeError(f"expected a path or an onnx.ModelProto, not a {type(model).__name__}; export it to ONNX")
    with tempfile.TemporaryDirectory(prefix="systola-") as folder:
        path = Path(folder, file_name(model))
        path.write_bytes(model.SerializeToString())
        yield path
