"""Compile ONNX models for the Systola accelerator, and run them on its emulator, its RTL or a board."""

from ._compile import compile
from ._native import Error, InternalError, __version__
from ._selftest import SelftestReport, selftest
from ._session import Session, TensorInfo

__all__ = ["Error", "InternalError", "SelftestReport", "Session", "TensorInfo", "__version__", "compile", "selftest"]
