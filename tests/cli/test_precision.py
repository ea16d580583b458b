"""The 8-bit core's precision: what each setting keeps of a model, on inputs that calibration has not seen."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

ARCH = "pynqz1_int8"
node = helper.make_node


def normal(*shape, seed=0, scale=1.0):
    return (scale * np.random.default_rng(seed).normal(size=shape)).astype(np.float32)


def float_answers(inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession("model.onnx", options)
    return np.concatenate([session.run(None, {"x": x[None]})[0] for x in inputs])


class Compiled:
    def __init__(self, systola, samples, *arguments, host_ops="false"):
        if samples is not None:
            np.save("samples.npy", samples)
            arguments += ("--calibration", "samples.npy")
        self.systola = systola
        self.said = systola("compile", "-a", ARCH, "-m", "model.onnx", "-t", "out", "--host-ops", host_ops, *arguments)
        self.metadata = json.loads(Path(f"out/model_onnx_{ARCH}.tmeta").read_text())
        self.cycles = self.metadata["estimated_cycles"]

    def run(self, inputs):
        np.save("x.npy", inputs)
        self.systola("emulate", "-m", f"out/model_onnx_{ARCH}.tmodel", "-i", "x.npy", "-o", "y.npy")
        return np.load("y.npy")

    def error(self, inputs):
        expected = float_answers(inputs)
        return np.linalg.norm(self.run(inputs) - expected) / np.linalg.norm(expected)


@pytest.fixture
def network(save_model):
    """A residual sum, a depthwise layer, a curve, a maximum and a gate, on one channel more than the array holds."""
    nodes = [
        node("Conv", ["x", "w1", "b"], ["a"], pads=[1] * 4),
        node("Relu", ["a"], ["r"]),
        node("Conv", ["r", "w2"], ["d"], pads=[1] * 4, group=25),
        node("Tanh", ["d"], ["t"]),
        node("Conv", ["t", "w3"], ["c"]),
        node("Add", ["c", "r"], ["s"]),
        node("MaxPool", ["s"], ["m"], kernel_shape=[2, 2], strides=[2, 2]),
        node("GlobalAveragePool", ["m"], ["p"]),
        node("Mul", ["m", "p"], ["y"]),
    ]
    constants = {"w1": normal(25, 5, 3, 3, scale=0.2), "b": normal(25), "w2": normal(25, 1, 3, 3, scale=0.3)}
    save_model(nodes, {"x": [1, 5, 8, 8]}, ["y"], constants | {"w3": normal(25, 25, 1, 1, scale=0.2)})
    return normal(16, 5, 8, 8, seed=1), normal(8, 5, 8, 8, seed=2)


def test_auto_widens_only_as_much_as_the_error_needs(systola, network):
    samples, unseen = network
    narrow = Compiled(systola, samples, "--precision", "8")
    assert 0.004 < narrow.error(unseen) < 0.025
    wide = Compiled(systola, samples, "--precision", "16")
    assert wide.error(unseen) < 0.001

    usual = Compiled(systola, samples)
    assert "Every tensor has 8 bits" in usual.said.stdout
    assert usual.cycles == narrow.cycles
    strict = Compiled(systola, samples, "--max-error", "0.005")
    assert re.search(r"\d+ of \d+ tensors and .* have 16 bits", strict.said.stdout)
    assert strict.error(unseen) < 0.005
    assert narrow.cycles < strict.cycles < wide.cycles


def test_a_fixed_precision_only_warns(systola, network):
    samples, _ = network
    usual = Compiled(systola, samples, "--precision", "8")
    strict = Compiled(systola, samples, "--precision", "8", "--max-error", "0.001")
    assert "warning" not in usual.said.stderr
    assert "use --precision auto" in strict.said.stderr
    assert strict.metadata == usual.metadata


def test_without_samples_the_tensors_have_16_bits(systola, network):
    _, unseen = network
    compiled = Compiled(systola, None)
    assert "There are no samples, so the tensors have 16 bits" in compiled.said.stdout
    assert compiled.error(unseen) < 0.01
    assert "made-up inputs" in Compiled(systola, None, "--precision", "8").said.stderr


def test_16_bits_hold_inputs_well_beyond_the_samples(systola, network):
    samples, unseen = network
    assert Compiled(systola, samples[:1], "--precision", "16").error(2 * unseen) < 0.005


def test_a_channel_that_is_quiet_in_the_samples_may_be_loud_later(systola, save_model):
    save_model([node("MatMul", ["x", "w"], ["y"])], {"x": [1, 16]}, ["y"], {"w": normal(16, 30)})
    samples = normal(32, 16, seed=1)
    samples[:, :3] *= 0.01
    assert Compiled(systola, samples, "--precision", "8").error(normal(32, 16, seed=2, scale=0.7)) < 0.03


def test_channels_may_be_in_very_different_units(systola, save_model):
    units = np.logspace(-4, 4, 16, dtype=np.float32)
    save_model([node("MatMul", ["x", "w"], ["y"])], {"x": [1, 16]}, ["y"], {"w": normal(16, 30) / units[:, None]})
    compiled = Compiled(systola, units * normal(32, 16, seed=1), "--precision", "8")
    assert compiled.error(units * normal(32, 16, seed=2)) < 0.03


def test_a_quiet_tensor_keeps_its_precision_when_it_is_added_to_a_loud_one(systola, save_model):
    nodes = [
        node("Conv", ["x", "w1"], ["quiet"]),
        node("Relu", ["quiet"], ["r"]),
        node("Conv", ["r", "w2"], ["loud"]),
        node("Add", ["loud", "r"], ["y"]),
    ]
    save_model(nodes, {"x": [1, 24, 4, 4]}, ["y"], {"w1": normal(24, 24, 1, 1), "w2": normal(24, 24, 1, 1, scale=1e3)})
    assert Compiled(systola, normal(16, 24, 4, 4), "--precision", "8").error(normal(4, 24, 4, 4, seed=2)) < 0.03


@pytest.mark.parametrize("precision", ["8", "16"])
def test_the_largest_sum_fits_the_accumulators(systola, save_model, precision):
    save_model([node("GlobalAveragePool", ["x"], ["y"])], {"x": [1, 24, 96, 96]}, ["y"])
    brightest = np.ones((4, 24, 96, 96), np.float32)
    assert Compiled(systola, brightest, "--precision", precision).error(brightest[:1]) < 0.005


@pytest.mark.parametrize("function", ["Sigmoid", "Tanh", "Softplus", "Elu"])
def test_a_table_follows_its_curve(systola, save_model, function):
    save_model([node(function, ["x"], ["y"])], {"x": [1, 24, 100]}, ["y"])
    sweep = np.linspace(-8, 8, 2400, dtype=np.float32).reshape(1, 100, 24).transpose(0, 2, 1).copy()
    assert np.abs(Compiled(systola, sweep, "--precision", "16").run(sweep) - float_answers(sweep)).max() < 0.004


@pytest.mark.parametrize("has_samples", [True, False])
def test_a_quantized_model_keeps_its_integers(systola, save_model, has_samples):
    def rounded(source, name):
        return [
            node("QuantizeLinear", [source, f"{name}_step", f"{name}_zero"], [f"{name}_bytes"]),
            node("DequantizeLinear", [f"{name}_bytes", f"{name}_step", f"{name}_zero"], [name]),
        ]

    nodes = [
        *rounded("x", "a"),
        node("DequantizeLinear", ["w_bytes", "w_step"], ["w"]),
        node("Conv", ["a", "w"], ["sums"], pads=[1] * 4),
        *rounded("sums", "y"),
    ]
    constants = {
        "w_bytes": np.random.default_rng(0).integers(-100, 101, (24, 24, 3, 3)).astype(np.int8),
        "w_step": np.float32(0.0013),
        "a_step": np.float32(0.031),
        "a_zero": np.uint8(120),
        "y_step": np.float32(0.043),
        "y_zero": np.int8(-9),
    }
    save_model(nodes, {"x": [1, 24, 6, 6]}, ["y"], constants)
    compiled = Compiled(systola, normal(4, 24, 6, 6) if has_samples else None)
    (step,) = compiled.metadata["steps"]
    assert [port["digits"] for port in step["inputs"] + step["outputs"]] == [1, 1]
    unseen = normal(4, 24, 6, 6, seed=2)
    steps_off = np.rint((compiled.run(unseen) - float_answers(unseen)) / 0.043)
    assert np.abs(steps_off).max() <= 1
    assert np.mean(steps_off != 0) < 0.01


def test_bytes_go_in_as_they_are(systola, save_model):
    nodes = [node("Cast", ["x"], ["real"], to=onnx.TensorProto.FLOAT), node("Conv", ["real", "w"], ["y"])]
    model = onnx.load(save_model(nodes, {"x": [1, 24, 4, 4]}, ["y"], {"w": normal(24, 24, 1, 1)}))
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    onnx.save(model, "model.onnx")
    pictures = np.random.default_rng(0).integers(0, 256, (8, 24, 4, 4)).astype(np.uint8)
    compiled = Compiled(systola, pictures[:4] // 2, "--precision", "16")
    (port,) = compiled.metadata["steps"][-1]["inputs"]
    assert (port["digits"], set(port["scales"]), port["zero_points"]) == (1, {1}, [-128])
    assert compiled.error(pictures[4:]) < 0.001


@pytest.mark.parametrize("mean", [0, 100.3])
def test_dark_samples_do_not_narrow_a_pictures_port(systola, save_model, mean):
    nodes = [
        node("Cast", ["x"], ["real"], to=onnx.TensorProto.FLOAT),
        node("Sub", ["real", "mean"], ["centred"]),
        node("Div", ["centred", "white"], ["scaled"]),
        node("Conv", ["scaled", "w"], ["y"], pads=[1] * 4),
    ]
    constants = {"mean": np.float32(mean), "white": np.float32(255), "w": normal(24, 3, 3, 3)}
    model = onnx.load(save_model(nodes, {"x": [1, 3, 8, 8]}, ["y"], constants))
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    onnx.save(model, "model.onnx")
    dark = np.random.default_rng(0).integers(0, 50, (8, 3, 8, 8)).astype(np.uint8)
    (port,) = Compiled(systola, dark, "--precision", "8", host_ops="true").metadata["steps"][-1]["inputs"]
    assert port["scales"] == pytest.approx([1 / 255] * len(port["scales"]), rel=0.01 if mean else 1e-6)


def test_a_few_values_are_not_trusted_with_a_range(systola, save_model):
    save_model(
        [node("MatMul", ["x", "w"], ["a"]), node("Mul", ["a", "a"], ["y"])], {"x": [1, 8]}, ["y"], {"w": normal(8, 8)}
    )
    sample = normal(1, 8, seed=1)
    assert Compiled(systola, sample).error(normal(16, 8, seed=2)) < 0.05
    assert "rest on only 1 sample," in Compiled(systola, sample, "--precision", "8").said.stderr


def test_values_that_explode_on_made_up_inputs_are_refused(systola, save_model):
    nodes = [node("Mul", [f"x{i or ''}", f"x{i or ''}"], [f"x{i + 1}"]) for i in range(9)]
    model = save_model(nodes, {"x": [1, 24, 16]}, ["x9"])
    assert "give --calibration" in systola.refuses("compile", "-a", ARCH, "-m", model, "--host-ops", "false")
    near_one = 1 + normal(8, 24, 16, scale=1e-3)
    assert Compiled(systola, near_one, "--precision", "16").error(near_one) < 0.1
