"""Compile ONNX models for the Systola accelerator, and run them on its emulator, its RTL or a board."""

from ._compile import compile
from ._explore import Exploration, explore
from ._native import Error, InternalError, __version__
from ._pictures import Result, Sighting
from ._profile import Profile, estimate, profile
from ._selftest import SelftestReport, selftest
from ._session import Session, TensorInfo
from ._verify import Verification, verify

__all__ = [
    "Error",
    "Exploration",
    "InternalError",
    "Profile",
    "Result",
    "SelftestReport",
    "Session",
    "Sighting",
    "TensorInfo",
    "Verification",
    "__version__",
    "compile",
    "estimate",
    "explore",
    "profile",
    "selftest",
    "verify",
]
