"""The examples of the installed onnx package, which reach the newest opset, through the importer and the interpreter.

test_backend.py takes the older ones all the way to the emulator.
"""

import subprocess
import warnings

import numpy as np
import onnx
from models import PROBE
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from test_backend import is_setting

LEAST_PASSING = 1100

KNOWN_TO_DIFFER = {
    # Its input is -1 once it is rounded to float32.
    "test_log1p_near_negative_one_float64",
    # Its last windows count what lies beyond the padding. In onnxruntime they do not, and in Systola neither.
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
}


def as_arrays(values):
    """Nothing if one of them is not a tensor."""
    values = [numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value for value in values]
    return (
        list(map(np.asarray, values)) if all(isinstance(value, np.ndarray | np.generic) for value in values) else None
    )


def save(model, inputs):
    """Settings, and tensors that a .npy file cannot hold, become initializers."""
    count = 0
    for port, value in zip(model.graph.input, inputs, strict=True):
        if (
            is_setting(model, port.name, set())
            or value.size == 0
            or value.dtype.type.__module__ != "numpy"
            or value.dtype.kind in "OU"
        ):
            model.graph.initializer.append(numpy_helper.from_array(value, port.name))
        else:
            np.save(f"input_{count}.npy", value)
            count += 1
    onnx.save(model, "model.onnx")


def is_right(got, want):
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return False
    tolerance = 1e-2 if want.dtype == np.float16 else 1e-3
    return (
        np.allclose(got, want, tolerance, tolerance / 10, True) if want.dtype.kind == "f" else np.array_equal(got, want)
    )


def test_each_example_is_right_or_refused():
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    passing, wrong = 0, []
    for case in cases:
        inputs, outputs = map(as_arrays, case.data_sets[0])
        if "_expanded" in case.name or case.name in KNOWN_TO_DIFFER or inputs is None or outputs is None:
            continue
        save(case.model, inputs)
        result = subprocess.run([PROBE, "model.onnx", "", "", "."], capture_output=True, text=True, check=False)
        if result.returncode == 1 and result.stderr:
            continue
        if result.returncode == 0 and all(is_right(np.load(f"output_{i}.npy"), want) for i, want in enumerate(outputs)):
            passing += 1
        else:
            wrong.append(case.name)
    assert not wrong
    assert passing >= LEAST_PASSING
