from __future__ import annotations

import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Protocol

from numpy.typing import ArrayLike

from . import _native
from ._arrays import in_order, to_npy


class ModelProto(Protocol):
    """An `onnx.ModelProto`, described so that this package does not need `onnx`."""

    def SerializeToString(self) -> bytes: ...


def compile(
    model: str | os.PathLike[str] | ModelProto,
    arch: str | os.PathLike[str],
    target: str | os.PathLike[str] = ".",
    *,
    name: str | None = None,
    outputs: Sequence[str] = (),
    input_shapes: Mapping[str, Sequence[int | None]] | None = None,
    pin: Mapping[str, ArrayLike] | None = None,
    calibration: Mapping[str, ArrayLike] | None = None,
    host_ops: bool | Literal["ends"] = True,
    tune: Literal["systola", "tensil"] = "systola",
    strategy: Literal["local-isolated", "local-vars", "local-consts", "local-vars-and-consts"] = "local-vars",
    axi_width: int | None = None,
    dram_latency: int | None = None,
    board: str | None = None,
    clock: float | None = None,
) -> Path:
    """Compiles an ONNX model or a frozen graph into the folder `target`, and returns the path of its .tmodel.

    `arch` is a .tarch file or a preset's name. `name` stands in for the model's file name, from which the artifacts
    take theirs; a ModelProto's is "model.onnx". `calibration` holds each input's samples along its first axis.
    `pin` makes inputs constants. The other options are those of `systola compile`. As there, an architecture
    that is named after a board implies that board, unless `axi_width` or `dram_latency` is given. `clock` is in MHz.
    """
    if _native.runtime_only:
        raise _native.Error("this installation has the runtime alone. Compile on a workstation, and copy the artifacts")
    with _as_file(model) as path:
        job = _native.CompileJob(
            model=path,
            arch=Path(arch),
            outputs=[outputs] if isinstance(outputs, str) else list(outputs),
            input_shapes={key: list(shape) for key, shape in (input_shapes or {}).items()},
            pin={key: to_npy(value) for key, value in (pin or {}).items()},
        )
    if calibration is not None:
        job.calibrate(in_order(calibration, job.input_names()))
    tmodel, cautions = job.compile(
        target=Path(target),
        model_name=name or path.name,
        host_ops=host_ops if isinstance(host_ops, str) else str(bool(host_ops)).lower(),
        tune=tune,
        strategy=strategy,
        axi_width=axi_width,
        dram_latency=dram_latency,
        board=board,
        clock=clock,
    )
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)
    return tmodel


@contextmanager
def _as_file(model: str | os.PathLike[str] | ModelProto) -> Iterator[Path]:
    if isinstance(model, (str, os.PathLike)):
        yield Path(model)
        return
    if not hasattr(model, "SerializeToString"):
        raise TypeError(f"expected a path or an onnx.ModelProto, not a {type(model).__name__}; export it to ONNX")
    with tempfile.TemporaryDirectory(prefix="systola-") as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model.SerializeToString())
        yield path
