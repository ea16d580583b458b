"""Uses an installed wheel of the runtime as a notebook on a board does, with a stand-in for PYNQ."""

import ctypes
import os
import platform
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

if np.lib.NumpyVersion(np.__version__) < "1.21.0":
    # Debian 11's NumPy is older than any board's, and lacks these names, which Systola uses only in annotations.
    sys.modules["numpy.typing"] = SimpleNamespace(ArrayLike=None, NDArray=None)
sys.path.append(str(Path(__file__).resolve().parents[1]))

import fake_pynq
import systola

sys.modules["pynq"] = fake_pynq
ROWS = 50

with tempfile.TemporaryDirectory() as folder:
    ctypes.CDLL(os.environ["SYSTOLA_BOARD_LIBRARY"]).write_moving_model(os.fsencode(folder), ROWS)
    tmodel = Path(folder, "moving.tmodel")
    tmodel.write_text(tmodel.read_text(), "utf-16")

    x = np.arange(ROWS * 8, dtype=np.float32).reshape(ROWS, 8) / 4 - 50
    with systola.Session(tmodel, fake_pynq.Overlay("pynqz1")) as session:
        assert np.array_equal(session.run({"x": x})["backwards"], x[::-1])

    try:
        systola.Session(tmodel, "emulator")
    except systola.Error as error:
        assert "runtime alone" in str(error)
    else:
        raise AssertionError("a board's wheel has an emulator")

print(f"A model ran on {platform.machine()}, Python {platform.python_version()}, {os.confstr('CS_GNU_LIBC_VERSION')}")
