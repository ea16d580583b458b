"""Pinned inputs, and outputs whose size depends on the data, through the command line."""

from pathlib import Path

import numpy as np
import pytest
from models import Model, emulated, systola
from onnx import TensorProto
from test_run_time_sizes import choice_by_rate, dense

X = np.float32([[1, -2, 3, 0.5]])


def scaled_by_inputs():
    m = Model()
    x = m.MatMul(m.input(value=X), np.eye(4, dtype=np.float32))
    gain = m.input(1, 4, name="gain", declared=["n", 4])
    shift = m.Cast(m.input(value=np.array(0, np.uint8), name="shift"), to=TensorProto.FLOAT)
    return m.save(m.Add(m.Mul(x, gain), shift))


@pytest.mark.parametrize(("text", "gain"), [("0.5", 0.5), ("true", 1), ("gain.npy", X)])
def test_pinned_inputs_are_constants(text, gain):
    np.save("gain.npy", X.astype(np.float64))
    (found,) = emulated(scaled_by_inputs(), [X], "--pin", f"gain={text}", "--pin", "shift=3", "--host-ops", "false")
    np.testing.assert_array_equal(found, X * gain + 3)


@pytest.mark.parametrize(
    ("pins", "phrase"),
    [
        (["gain"], "NAME=VALUE"),
        (["gain=much"], "NAME=VALUE"),
        (["gian=1"], "its inputs are 'x0', 'gain', 'shift'"),
        (["gain=[1,2]"], "its shape is [n,4]"),
        (["gain=nan"], "NaN"),
        (["shift=256"], "uint8"),
        (["shift=0.5"], "uint8"),
        (["shift=1", "shift=2"], "twice"),
        (["gain=absent.npy"], "absent.npy"),
    ],
)
def test_faulty_pins(pins, phrase):
    options = [word for pin in pins for word in ("--pin", pin)]
    assert phrase in systola("compile", "-a", "pynqz1", "-m", scaled_by_inputs(), *options, status=None)


def test_a_lost_branch_draws_a_warning_unless_the_condition_is_pinned():
    m, y = choice_by_rate(16000, dense(6, 3), dense(4, 3))
    command = ["compile", "-a", "pynqz1", "-m", m.save(y)]
    assert "(If) will refuse a run" in systola(*command)
    assert "(If)" not in systola(*command, "--pin", "rate=16000", "--host-ops", "false")
    assert "cannot be multiplied" in systola(*command, "--pin", "rate=8000", status=1)


@pytest.fixture
def positive_values():
    """Compiles a model whose outputs are the positive values, and all of them doubled. A size passes between steps."""
    m = Model()
    x = m.MatMul(m.input(value=X), np.eye(4, dtype=np.float32))
    kept = m.Compress(x, m.Greater(m.Squeeze(x), 0.0), axis=1)
    doubled = m.MatMul(m.Add(x, m.Mul(m.ReduceSum(kept), 0.0)), 2 * np.eye(4, dtype=np.float32))
    outputs = [m.Min(kept, m.ReduceMax(doubled)), doubled]
    np.testing.assert_array_equal(emulated(m.save(outputs), [X])[0], [[1, 3, 0.5]])
    np.save("runs.npy", np.concatenate([X, -np.abs(X), -X]))
    return ["-m", "model_onnx_pynqz1.tmodel", "-i", "runs.npy"]


def test_each_run_has_a_file_where_sizes_differ(positive_values):
    assert "y.0.npy to y.2.npy" in systola("emulate", *positive_values, "-o", "y.npy,z.npy")
    assert [np.load(f"y.{run}.npy").tolist() for run in range(3)] == [[[1, 3, 0.5]], [[]], [[2]]]
    np.testing.assert_array_equal(np.load("z.npy"), 2 * np.load("runs.npy"))
    assert not Path("y.npy").exists()
    assert systola("emulate", *positive_values, "-c", "y.npy,z.npy").count("matches") == 4
    assert "([1,0]), run 1:" in systola("emulate", *positive_values)
    assert "depends on the data" in systola("emulate", *positive_values, "--top", "1", status=1)


def test_verify_counts_another_size_as_wrong():
    m = Model()
    x = m.MatMul(m.input(value=X), np.eye(4, dtype=np.float32))
    command = ["verify", "-a", "pynqz1", "-m", m.save(m.NonZero(x)), "-i", "runs.npy"]
    np.save("runs.npy", np.concatenate([X, 0 * X]))
    assert "within the tolerance" in systola(*command)
    np.save("runs.npy", np.concatenate([X, X / [1, 1, 1, 1e6]]))
    assert "has the shape [2,3], and the float model's has [2,4]" in systola(*command, status=None)
