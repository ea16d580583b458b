"""Grows a random ONNX model. onnxruntime runs each new node at once, which gives its shape and rejects invalid ones."""

import math

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

MOST_ELEMENTS = 6000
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

    def node(self, operator, *inputs, results=1, **attributes):
        """Gives the name of one of the results."""
        outputs = [f"t{len(self.nodes)}_{i}" for i in range(results)]
        node = helper.make_node(operator, inputs, outputs, name=f"n{len(self.nodes)}", **attributes)
        try:
            arrays = self.run([node], sorted(set(inputs) & set(self.values)), outputs)
        except Exception as error:  # onnxruntime's errors share no base of their own
            raise Rejected from error
        if not all(0 < array.size <= MOST_ELEMENTS and 0.2 < np.abs(array).max() < 30 for array in arrays):
            raise Rejected
        self.nodes.append(node)
        self.values.update(zip(outputs, arrays, strict=True))
        return self.choose(*outputs)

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

    def run(self, nodes, inputs, outputs):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(self.proto(nodes, inputs, outputs).SerializeToString(), options)
        return session.run(outputs, {name: self.values[name] for name in inputs})

    def save(self, path):
        onnx.save(self.proto(self.nodes, self.inputs, self.outputs), path)
