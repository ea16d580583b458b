"""Writes small ONNX models, and runs them through the importer and through onnxruntime."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[3]
SYSTOLA = os.environ.get("SYSTOLA", ROOT / "build/systola")
PROBE = os.environ.get("IMPORTER_PROBE", ROOT / "build/tests/compiler/onnx/importer_probe")
SEEDS = int(os.environ.get("SYSTOLA_COUNT", "25"))
RANDOM_MODELS = []  # what `agrees` has made tests of, and their opsets


class Model:
    """`model.Conv(x, weights, strides=[2, 2])` adds a node and gives its output's name. Arrays, lists and numbers
    become initializers, and None is an input left out."""

    def __init__(self, opset=18, seed=0):
        self.opset = opset
        self.rng = np.random.default_rng(seed)
        self.nodes, self.initializers, self.inputs, self.functions = [], [], [], []
        self.feeds = {}

    def floats(self, *shape):
        return self.rng.normal(size=shape).astype(np.float32)

    def integers(self, low, high, count=None):
        """From low to high, inclusive."""
        return self.rng.integers(low, high + 1, count).tolist()

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def input(self, *shape, value=None, name=None, declared=None):
        name = name or f"x{len(self.inputs)}"
        self.feeds[name] = value = self.floats(*shape) if value is None else value
        element = helper.np_dtype_to_tensor_dtype(value.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, element, declared or value.shape))
        return name

    def name_of(self, operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        value = np.asarray(operand)
        if value.dtype == float and not isinstance(operand, np.ndarray):
            value = value.astype(np.float32)
        self.initializers.append(numpy_helper.from_array(value, f"c{len(self.initializers)}"))
        return self.initializers[-1].name

    def node(self, kind, *inputs, outputs=1, **attributes):
        stem = f"{kind.lower()}{len(self.nodes)}"
        names = [stem] + [f"{stem}_{i}" for i in range(1, outputs)]
        self.nodes.append(helper.make_node(kind, list(map(self.name_of, inputs)), names, **attributes))
        return names[0] if outputs == 1 else names

    def __getattr__(self, kind):
        return lambda *inputs, **attributes: self.node(kind, *inputs, **attributes)

    def proto(self, outputs):
        names = [outputs] if isinstance(outputs, str) else outputs
        ports = [onnx.ValueInfoProto(name=name) for name in names]
        graph = helper.make_graph(self.nodes, "model", self.inputs, ports, self.initializers)
        versions = {"": self.opset, "com.microsoft": 1, "ai.onnx.ml": 2, "local": 1}
        opsets = [helper.make_opsetid(*entry) for entry in versions.items()]
        return helper.make_model(graph, opset_imports=opsets, functions=self.functions, ir_version=10)

    def save(self, outputs):
        Path("model.onnx").write_bytes(self.proto(outputs).SerializeToString())
        return "model.onnx"


def probe(path, shapes="", outputs="", *rest, status=0, **options):
    command = [PROBE, path, shapes, outputs, *rest]
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr if status else result.stdout


def systola(*arguments, status=0):
    """Gives what the command prints. The status None is any refusal."""
    result = subprocess.run([SYSTOLA, *arguments], capture_output=True, text=True, check=False)
    printed = result.stdout + result.stderr
    assert 0 < result.returncode < 4 if status is None else result.returncode == status, printed
    return printed


def emulated(path, inputs, *options, arch="pynqz1"):
    """Compiles a model, and gives its outputs on the emulator."""
    systola("compile", "-a", arch, "-m", path, *options)
    stem = f"{path.replace('.', '_')}_{arch}"
    outputs = [f"y{i}.npy" for i, _ in enumerate(json.loads(Path(f"{stem}.tmeta").read_text())["outputs"])]
    for i, value in enumerate(inputs):
        np.save(f"x{i}.npy", value)
    files = ",".join(f"x{i}.npy" for i in range(len(inputs)))
    systola("emulate", "-m", f"{stem}.tmodel", "-i", files, "-o", ",".join(outputs))
    return list(map(np.load, outputs))


def assert_refused(path, *phrases, shapes="", outputs="", **options):
    message = probe(path, shapes, outputs, status=1, **options)
    for phrase in phrases:
        assert phrase in message
    return message


def operations(printed):
    """The operations of a printed graph, such as ["Conv", "Clip"]."""
    return re.findall(r" = (\w+)\(", printed)


def reference(model, outputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.proto(outputs).SerializeToString(), options).run(None, model.feeds)


def assert_matches(model, outputs, expected=None, shapes="", tolerance=1e-4, path=None, cut=""):
    """Compares with onnxruntime, unless the answer is given. Gives the printed graph."""
    for i, value in enumerate(model.feeds.values()):
        np.save(f"input_{i}.npy", value)
    printed = probe(path or model.save(outputs), shapes, cut, ".")
    for i, want in enumerate(expected or reference(model, outputs)):
        got = np.load(f"output_{i}.npy")
        assert (got.shape, got.dtype) == (want.shape, want.dtype), printed
        np.testing.assert_allclose(got.astype(float), want.astype(float), 1e-4, tolerance, err_msg=printed)
    return printed


def agrees(*opsets, seeds=SEEDS):
    """Makes a test of a function that builds a random model and gives its outputs, which must agree with onnxruntime's.
    The function may set the model's `tolerance`, the `expected` outputs, and operations that must be `absent` or
    `present` once it is simplified."""

    def decorate(build):
        RANDOM_MODELS.append((build, opsets))

        @pytest.mark.parametrize("seed", range(seeds))
        def test(seed):
            m = Model(opsets[seed % len(opsets)], seed)
            m.tolerance, m.expected, m.absent, m.present = 1e-4, None, set(), set()
            outputs = build(m)
            found = set(operations(assert_matches(m, outputs, m.expected, tolerance=m.tolerance)))
            assert not m.absent & found
            assert m.present <= found

        return test

    return decorate
