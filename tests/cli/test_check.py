"""The compiler's check of a whole model: what it mends, and when it warns."""

import json

import numpy as np
import onnxruntime
import pytest
from onnx.helper import make_node

WARNING = "from the float model's"


def normal(seed, *shape, scale=1.0):
    return (scale * np.random.default_rng(seed).standard_normal(shape)).astype(np.float32)


def scalar(value):
    return np.array(value, np.float32)


@pytest.fixture
def run(systola):
    """Compiles model.onnx and runs it on x. Gives the compile's result, its steps, and our answer and the right one."""

    def run(x, *options, arch="pynqz1_ext", calibrated=True):
        np.save("x.npy", x)
        calibration = ["--calibration", "x.npy"] if calibrated else []
        compiled = systola("compile", "-a", arch, "-m", "model.onnx", *calibration, *options)
        systola("emulate", "-m", f"model_onnx_{arch}.tmodel", "-i", "x.npy", "-o", "y.npy")
        with open(f"model_onnx_{arch}.tmeta") as file:
            steps = [step["kind"] for step in json.load(file)["steps"]]
        (right,) = onnxruntime.InferenceSession("model.onnx").run(None, {"x": x})
        return compiled, steps, np.load("y.npy"), right

    return run


def error(found, right):
    return np.abs(found - right).max() / np.abs(right).max()


TAILS = {
    "guard": [("Relu", "s"), ("Add", "t0", "tiny"), ("Log", "t1")],
    "floor": [("Max", "s", "tiny"), ("Log", "t0")],
    "softplus": [("Mul", "s", "four"), ("Softplus", "t0"), ("Log", "t1")],
    "mask": [("Add", "s", "mask"), ("Softmax", "t0")],
    "peaks": [("ReduceMax", "s"), ("Equal", "s", "t0"), ("Where", "t1", "four", "tiny")],
    "bound": [("Clip", "s", "tiny", "third"), ("Equal", "t0", "third"), ("Where", "t1", "four", "tiny")],
}


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("calibrated", [False, True])
def test_a_host_operator_does_not_magnify_rounding(run, save_model, tail, calibrated):
    nodes = [make_node("MatMul", ["x", "w"], ["s"])]
    nodes += [make_node(kind, inputs, [f"t{index}"]) for index, (kind, *inputs) in enumerate(TAILS[tail])]
    # Whole numbers, so that a sum lies either on a kink or far from it.
    constants = {"w": np.round(normal(1, 6, 10)), "tiny": scalar(1e-6), "third": scalar(1 / 3), "four": scalar(4)}
    constants["mask"] = np.where(np.arange(10) % 3 == 0, -1e4, 0).astype(np.float32)
    save_model([*nodes, make_node("Identity", nodes[-1].output, ["y"])], {"x": [8, 6]}, ["y"], constants)
    x = np.round(normal(2, 8, 6))
    x[0] = 2 * constants["w"][:, np.argmax((constants["w"] ** 2).sum(axis=0))]
    compiled, _, found, right = run(x, arch="pynqz1" if not calibrated else "pynqz1_ext", calibrated=calibrated)
    sums = x @ constants["w"]
    assert (sums == sums.max()).sum() == 1
    assert error(found[sums != 0], right[sums != 0]) < 0.01
    assert not calibrated or WARNING not in compiled.stderr


@pytest.fixture
def spectrum(save_model):
    """Sums of squares that span more than 16 bits, ahead of a logarithm."""
    nodes = [make_node("MatMul", ["x", "w"], ["s"]), make_node("Mul", ["s", "s"], ["power"])]
    nodes += [make_node("MatMul", ["power", "bands"], ["energy"]), make_node("Log", ["energy"], ["y"])]
    save_model(nodes, {"x": [16, 8]}, ["y"], {"w": normal(1, 8, 16), "bands": np.abs(normal(2, 16, 4))})
    return normal(3, 16, 8) * np.logspace(-2, 0, 16, dtype=np.float32)[:, None]


def test_a_product_goes_to_the_host_only_if_accuracy_demands_it(run, spectrum):
    compiled, steps, found, right = run(spectrum)
    assert steps == ["program", "host"]
    assert error(found, right) < 0.01
    assert 'To bring output "y" closer' in compiled.stdout
    assert "the host makes 1,024 multiply-accumulates" in compiled.stderr
    assert WARNING not in compiled.stderr


def test_a_model_for_tensils_drivers_keeps_its_work_on_the_array(run, spectrum):
    compiled, *_ = run(spectrum, "--tune", "tensil", arch="pynqz1")
    assert "the host makes" not in compiled.stderr
    assert WARNING in compiled.stderr


def test_what_may_not_be_mended_is_warned_of_with_a_remedy_that_works(run, spectrum):
    compiled, _, found, right = run(spectrum, "--host-ops", "ends")
    assert not error(found, right) < 0.02
    assert WARNING in compiled.stderr
    assert "--host-ops true" in compiled.stderr


def test_scores_are_judged_apart_from_the_boxes_beside_them(systola, save_model):
    """Without samples, the scores' small weights are lost on a stock array, and the boxes would hide that."""
    nodes = [make_node("MatMul", ["x", "w"], ["boxes"]), make_node("MatMul", ["x", "v"], ["scores"])]
    nodes.append(make_node("Concat", ["boxes", "scores"], ["y"], axis=1))
    save_model(nodes, {"x": [8, 16]}, ["y"], {"w": normal(1, 16, 4, scale=4), "v": normal(2, 16, 4, scale=0.003)})
    warnings = systola("compile", "-a", "pynqz1", "-m", "model.onnx").stderr
    assert 'the part of output "y" that comes from "scores"' in warnings
    assert "--calibration" in warnings


def test_a_weight_that_drowns_the_others_is_mended_or_warned_of(run, save_model):
    weights = normal(1, 40, 8, scale=0.15)
    weights[7] = 10_000
    save_model([make_node("Gemm", ["x", "w"], ["y"])], {"x": [4, 40]}, ["y"], {"w": weights})
    x = normal(2, 4, 40)
    x[:, 7] = 0
    compiled, _, found, right = run(x, arch="pynqz1", calibrated=False)
    assert error(found, right) < 0.03 or WARNING in compiled.stderr


@pytest.mark.parametrize("arch", ["pynqz1", "pynqz1_ext"])
def test_without_samples_an_input_is_scaled_as_the_graph_standardises_it(run, save_model, arch):
    mean, deviation = np.array([0.01, 50_000, 3], np.float32), np.array([0.002, 12_000, 1], np.float32)
    nodes = [make_node("Sub", ["x", "mean"], ["a"]), make_node("Div", ["a", "deviation"], ["b"])]
    nodes.append(make_node("MatMul", ["b", "w"], ["y"]))
    save_model(nodes, {"x": [8, 3]}, ["y"], {"mean": mean, "deviation": deviation, "w": normal(1, 3, 5)})
    compiled, steps, found, right = run(mean + deviation * normal(2, 8, 3), arch=arch, calibrated=False)
    assert steps == ["program"]
    assert error(found, right) < 0.01
    assert WARNING not in compiled.stderr


def test_a_near_tie_is_no_error(run, save_model):
    """Among so many random scores, rounding changes some of the largest."""
    nodes = [make_node("MatMul", ["x", "w"], ["s"]), make_node("ArgMax", ["s"], ["i"], axis=1)]
    nodes.append(make_node("Cast", ["i"], ["y"], to=1))
    save_model(nodes, {"x": [500, 8]}, ["y"], {"w": normal(1, 8, 40)})
    compiled, *_ = run(normal(2, 500, 8), arch="pynqz1", calibrated=False)
    assert compiled.stderr == ""


def test_a_model_that_cannot_be_checked_says_so(systola, save_model):
    nodes = [make_node("Sub", ["x", "x"], ["zero"]), make_node("Sub", ["zero", "one"], ["negative"])]
    nodes += [make_node("Sqrt", ["negative"], ["root"]), make_node("MatMul", ["root", "w"], ["y"])]
    save_model(nodes, {"x": [2, 3]}, ["y"], {"one": scalar(1), "w": normal(1, 3, 3)})
    assert "unchecked" in systola("compile", "-a", "pynqz1", "-m", "model.onnx").stderr


def test_without_samples_the_host_standardises_what_no_port_can_hold(run, save_model):
    mean, deviation = np.array([1013, 3], np.float32), np.array([2, 1], np.float32)
    nodes = [make_node("Sub", ["x", "mean"], ["a"]), make_node("Div", ["a", "deviation"], ["b"])]
    nodes.append(make_node("MatMul", ["b", "w"], ["y"]))
    save_model(nodes, {"x": [8, 2]}, ["y"], {"mean": mean, "deviation": deviation, "w": normal(1, 2, 5)})
    compiled, steps, found, right = run(mean + deviation * normal(2, 8, 2), arch="pynqz1", calibrated=False)
    assert steps == ["host", "program"]
    assert error(found, right) < 0.01
    assert WARNING not in compiled.stderr


def test_roundings_that_fall_the_other_way_on_every_input_are_warned_of(run, save_model):
    nodes = [make_node("MatMul", ["x", "w"], ["s"]), make_node("Round", ["s"], ["r"])]
    nodes.append(make_node("MatMul", ["r", "v"], ["y"]))
    save_model(nodes, {"x": [400, 16]}, ["y"], {"w": normal(1, 16, 8, scale=0.25), "v": normal(2, 8, 4)})
    compiled, _, found, right = run(normal(3, 400, 16), arch="pynqz1", calibrated=False)
    assert error(found, right) > 0.06
    assert WARNING in compiled.stderr
