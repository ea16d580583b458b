"""Grows a random ONNX model. onnxruntime runs each new node at once, which gives its shape and rejects invalid ones."""

import math

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

MOST_ELEMENTS = 6000
HIDDEN = 1000  # a score this far below zero is masked
onnxruntime.set_default_logger_severity(4)


class Rejected(Exception):
    """The node is invalid, or its result too large or too flat to judge by."""


class RandomModel:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.opset = self.choose(11, 13, 17, 18, 20, 21)
        self.nodes, self.constants, self.values = [], {}, {}
        self.inputs, self.outputs = [], []

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def several(self, count, low, high):
        return [self.between(low, high) for _ in range(count)]

    def choose(self, *options):
        return options[self.between(0, len(options) - 1)]

    def chance(self, probability):
        return self.random.random() < probability

    def shape(self, name):
        return list(self.values[name].shape)

    def input(self, shape):
        name = f"x{len(self.inputs)}"
        self.inputs.append(name)
        self.values[name] = self.random.normal(size=shape).astype(np.float32)
        return name

    def constant(self, value, dtype=np.float32):
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(value, dtype)
        return name

    def integers(self, value):
        return self.constant(value, np.int64)

    def weights(self, shape, fan_in=1):
        return self.constant(self.random.normal(size=shape) / math.sqrt(fan_in))

    def positive(self, shape):
        return self.constant(self.random.uniform(0.5, 2, size=shape))

    def node(self, operator, *inputs, results=1, unused_results=0, largest=30, **attributes):
        """Gives the name of one of the results."""
        names = [f"t{len(self.nodes)}_{i}" for i in range(results + unused_results)]
        outputs = names[:results]
        node = helper.make_node(operator, inputs, names, name=f"n{len(self.nodes)}", **attributes)
        try:
            arrays = self.run([node], {name: self.values[name] for name in inputs if name in self.values}, outputs)
        except Exception as error:  # onnxruntime's errors share no base of their own
            raise Rejected from error
        if not all(0 < array.size <= MOST_ELEMENTS and 0.2 < np.abs(array).max() < largest for array in arrays):
            raise Rejected
        self.nodes.append(node)
        self.values.update(zip(outputs, arrays, strict=True))
        return self.choose(*outputs)

    def reduction(self, operator, x, axes, keepdims=1):
        if self.opset >= 18:
            return self.node(operator, x, self.integers(axes), keepdims=keepdims)
        return self.node(operator, x, axes=axes, keepdims=keepdims)

    def proto(self, nodes, inputs, outputs):
        read = {name for node in nodes for name in node.input}
        graph = helper.make_graph(
            nodes,
            "random",
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, self.shape(name)) for name in inputs],
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
            [numpy_helper.from_array(value, name) for name, value in self.constants.items() if name in read],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)

    def run(self, nodes, feeds, outputs):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(self.proto(nodes, feeds, outputs).SerializeToString(), options)
        return session.run(outputs, feeds)

    def save(self, path):
        onnx.save(self.proto(self.nodes, self.inputs, self.outputs), path)


class SteadyModel(RandomModel):
    """Rejects a node that magnifies rounding, as the norm of nearly equal values does, so that 16 bits fail it."""

    NOISE = 2**-13  # of a tensor's largest value
    MOST_DRIFT = 0.004

    def __init__(self, seed):
        super().__init__(seed)
        self.shaken = {}

    def shake(self, name, array):
        if name not in self.shaken:
            largest = np.abs(array[np.abs(array) < HIDDEN]).max(initial=0)
            self.shaken[name] = array + (self.NOISE * largest * self.random.normal(size=array.shape)).astype(np.float32)
        return self.shaken[name]

    def run(self, nodes, feeds, outputs):
        arrays = super().run(nodes, feeds, outputs)
        drifted = super().run(nodes, {name: self.shake(name, array) for name, array in feeds.items()}, outputs)
        for name, exact, near in zip(outputs, arrays, drifted, strict=True):
            if not np.abs(near - exact).max() <= self.MOST_DRIFT * max(np.abs(exact).max(), 1):
                raise Rejected
            self.shaken.pop(name, None)
            self.shake(name, near)
        return arrays
