"""What a refusal advises is followed here, and must work."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from models import Model, emulated, reference, systola
from onnx import helper


def refusal(path, *options):
    return systola("compile", "-a", "pynqz1", "-m", path, *options, status=1)


def advice(message, option):
    """The last line's words from that option on."""
    return shlex.split(re.search(f"(?<= ){option} .*", message)[0])


def compiled_macs(path, *options):
    systola("compile", "-a", "pynqz1", "-m", path, *options)
    return json.loads(Path("model_onnx_pynqz1.tmeta").read_text())["macs"]


def dense(m, x):
    return m.MatMul(x, m.floats(4, 4))


@pytest.mark.parametrize(("host_ops", "layers"), [("true", 2), ("ends", 1), ("false", 1)])
def test_a_cut_suits_what_the_host_may_do(host_ops, layers):
    m = Model()
    path = m.save(m.Frobnicate(dense(m, m.Softmax(dense(m, m.input(1, 4))))))
    cut = advice(refusal(path, "--host-ops", host_ops), "-o")
    assert compiled_macs(path, "--host-ops", host_ops, *cut) == 16 * layers


@pytest.mark.parametrize("name", ["a,b", "it's a name", "a:0"])
def test_a_cut_at_an_awkward_name(name):
    m = Model()
    dense(m, m.input(1, 4))
    m.nodes[-1].output[0] = name
    path = m.save(m.Frobnicate(name))
    assert compiled_macs(path, *advice(refusal(path), "-o")) == 16


def test_a_cut_inside_a_function():
    m = Model()
    body = [helper.make_node("MatMul", "aw", "b"), helper.make_node("Softmax", "b", "c")]
    m.functions.append(helper.make_function("local", "Head", "aw", "c", body, []))
    path = m.save(m.Head(m.input(1, 4), m.floats(4, 4), domain="local"))
    cut = advice(refusal(path, "--host-ops", "false"), "-o")
    assert cut == ["-o", "head0/b"]
    assert compiled_macs(path, "--host-ops", "false", *cut) == 16
    assert "no tensor 'head0/d'" in refusal(path, "-o", "head0/d")


def test_no_cut_is_advised_that_leaves_the_array_idle():
    m = Model()
    assert " -o " not in refusal(m.save(dense(m, m.Frobnicate(m.Relu(m.input(1, 4))))))


def test_a_cut_before_a_product_of_a_run_time_size():
    m = Model()
    x = dense(m, m.input(3, 4))
    rows = m.Compress(x, m.Less(m.ReduceSum(x, [1], keepdims=0), 0.0), axis=0)
    path = m.save(m.Conv(m.Unsqueeze(rows, [1]), m.floats(2, 1, 3)))
    message = refusal(path)
    assert "depends on the data" in message
    assert compiled_macs(path, *advice(message, "-o")) == 48


def test_one_more_try_gives_every_unknown_size():
    m = Model()
    left, right = m.input(1, 4, declared=["n", "width"]), m.input(1, 4, declared=[1, "other"])
    path = m.save(dense(m, m.Add(left, right)))
    option, shapes = advice(refusal(path, "-i", "x0 [2,4]"), "-i")
    assert compiled_macs(path, option, shapes.replace("other", "4")) == 32


@pytest.mark.parametrize("side", [2048, 1 << 16])
def test_fixed_sizes_get_no_advice_on_input_shapes(side):
    m = Model()
    message = refusal(m.save(m.Conv(m.input(1, declared=[1, 1, side, side]), m.floats(1, 1, 1, 1))))
    assert "dram0_depth" in message
    assert not re.search(r"-i\b", message)


@pytest.mark.parametrize(
    ("setting", "build"),
    [
        ([1], lambda m, x, axes: dense(m, m.ReduceSum(x, axes))),
        ([1, 2, 4], lambda m, x, shape: m.Conv(m.Reshape(x, shape), m.floats(3, 2, 1) / 2)),
    ],
)
def test_pinning_a_setting(setting, build):
    m = Model()
    y = build(m, m.input(1, 2, 4), m.input(value=np.array(setting)))
    option, pin = advice(refusal(m.save(y)), "--pin")
    (found,) = emulated("model.onnx", [m.feeds["x0"]], option, pin.replace("VALUE", str(setting)))
    np.testing.assert_allclose(found, reference(m, y)[0], atol=0.05)
