"""What the compiler spends on a model that is ten times as large, along each axis on which a model can grow."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from benchmarks.runner import Runner, Usage, print_header, print_row

PRESETS = ("ultra96v2_ext", "ultra96v2_int8")
REPEATS = 2
MOST_GROWTH = 15


@dataclass
class Model:
    """An ONNX model under construction, whose one input is x."""

    shape: tuple[int, ...]
    samples: int = 2
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    constants: list[TensorProto] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def weights(self, *shape: int, terms: int) -> str:
        return self.constant(self.random.normal(0, 1.3 / terms**0.5, shape).astype(np.float32))

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"y{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def convolve(self, x: str, inputs: int, outputs: int, kernel: int = 3) -> str:
        weights = self.weights(outputs, inputs, kernel, kernel, terms=inputs * kernel**2)
        return self.add("Relu", self.add("Conv", x, weights, pads=[kernel // 2] * 4))

    def ending_in(self, *outputs: str) -> "Model":
        self.outputs = list(outputs)
        return self

    def save(self, model: Path, samples: Path) -> None:
        inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, self.shape)]
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "grown", inputs, outputs, self.constants)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), model)
        shape = (self.samples * self.shape[0], *self.shape[1:])
        np.save(samples, self.random.normal(0, 1, shape).astype(np.float32))


def chain(layers: int = 10, height: int = 28, samples: int = 2) -> Model:
    model, x = Model((1, 64, height, 28), samples), "x"
    for _ in range(layers):
        x = model.convolve(x, 64, 64)
    return model.ending_in(x)


def bottleneck(channels: int) -> Model:
    """Only the middle is wide, so the products grow as the channels do."""
    model = Model((1, 64, 28, 28))
    return model.ending_in(model.convolve(model.convolve("x", 64, channels), channels, 64))


def recurrence(steps: int) -> Model:
    model = Model((steps, 1, 16))
    weights = model.weights(1, 64, 16, terms=16), model.weights(1, 64, 16, terms=16)
    return model.ending_in(model.add("LSTM", "x", *weights, hidden_size=16))


def fan(branches: int, is_joined: bool) -> Model:
    model = Model((1, 32, 8, 8))
    ends = [model.convolve("x", 32, 32, 1) for _ in range(branches)]
    return model.ending_in(model.add("Concat", *ends, axis=1)) if is_joined else model.ending_in(*ends)


def heads(outputs: int) -> Model:
    """Each is rearranged by the host, as a detector's are."""
    model = Model((1, 32, 8, 8))
    rows = model.constant(np.array([16, 128], np.int64))
    turned = [model.add("Transpose", model.convolve("x", 32, 32, 1), perm=[0, 2, 3, 1]) for _ in range(outputs)]
    return model.ending_in(*(model.add("Softmax", model.add("Reshape", each, rows)) for each in turned))


def feed_forward(tokens: int) -> Model:
    """The part of a transformer that is linear in its tokens. Attention itself grows as their square."""
    model = Model((1, tokens, 128))
    x = model.add("LayerNormalization", "x", model.constant(np.ones(128, np.float32)))
    x = model.add("Relu", model.add("MatMul", x, model.weights(128, 512, terms=128)))
    return model.ending_in(model.add("Add", "x", model.add("MatMul", x, model.weights(512, 128, terms=512))))


def running_sum(values: int) -> Model:
    model = Model((1, values))
    return model.ending_in(model.add("CumSum", "x", model.constant(np.array(1, np.int64))))


# Each axis has its smaller size, and a model of any size.
AXES: dict[str, tuple[int, Callable[[int], Model]]] = {
    "Layers": (10, lambda size: chain(layers=size)),
    "Rows of pixels": (28, lambda size: chain(height=size)),
    "Channels": (256, bottleneck),
    "Steps of an LSTM": (40, recurrence),
    "Branches": (50, lambda size: fan(size, True)),
    "Outputs": (50, lambda size: fan(size, False)),
    "Outputs with host operators": (50, heads),
    "Tokens": (200, feed_forward),
    "Values of a CumSum": (200, running_sum),
    "Samples": (8, lambda size: chain(samples=size)),
}


def measure(runner: Runner, model: Model, preset: str) -> Usage:
    path, samples = runner.work / "grown.onnx", runner.work / "samples.npy"
    model.save(path, samples)
    usages = (runner.compile(path, preset, "--calibration", samples).usage for _ in range(REPEATS))
    return min(usages, key=lambda usage: usage.processor_seconds)


def report(runner: Runner) -> bool:
    """Whether time and memory grew in step with every size."""
    too_steep = []
    print_header("Axis", "Sizes", *(f"{what}, {preset}" for preset in PRESETS for what in ("Time", "Memory")))
    for axis, (size, make) in AXES.items():
        ratios = []
        for preset in PRESETS:
            small, large = (measure(runner, make(each), preset) for each in (size, 10 * size))
            ratios += [large.processor_seconds / small.processor_seconds, large.peak_bytes / small.peak_bytes]
        print_row(axis, f"{size:,} and {10 * size:,}", *(f"{ratio:.1f}" for ratio in ratios))
        if max(ratios) > MOST_GROWTH:
            too_steep.append(axis)
    if too_steep:
        print(f"\nTen times the size costs more than {MOST_GROWTH} times as much along: {', '.join(too_steep)}.")
    return not too_steep
