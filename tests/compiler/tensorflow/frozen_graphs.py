"""Writes small frozen graphs in protobuf's wire format, so that the tests need no TensorFlow."""

import struct
from pathlib import Path

import numpy as np

TYPES = {"float32": 1, "float64": 2, "int32": 3, "uint8": 4, "int64": 9, "bool": 10, "float16": 19}


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    if isinstance(value, int):
        return varint(number << 3) + varint(int(value))
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def shape_proto(sizes):
    return b"".join(field(2, field(1, size)) for size in sizes)


def tensor(dtype, shape, values):
    """The value of an attribute. `values` are a TensorProto's fields that hold them."""
    return field(8, field(1, TYPES[dtype]) + field(2, shape_proto(shape)) + values)


def attribute(value):
    if isinstance(value, bytes):
        return value
    if isinstance(value, list):
        return field(1, field(3, b"".join(map(varint, value))))
    if isinstance(value, type):
        return field(6, TYPES[np.dtype(value).name])
    return field({str: 2, int: 3, float: 4, bool: 5}[type(value)], value)


class Graph:
    """`graph.Relu(x)` adds a node and gives its name. Arrays, lists and numbers become Const nodes."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.nodes, self.feeds = [], {}

    def floats(self, *shape):
        return self.rng.normal(size=shape).astype(np.float32)

    def input(self, value, name="x", declared=None):
        self.feeds[name] = value
        shape = field(7, shape_proto(declared or value.shape))
        return self.node("Placeholder", name=name, dtype=value.dtype.type, shape=shape)

    def name_of(self, operand):
        if isinstance(operand, str):
            return operand
        value = np.asarray(operand)
        if not isinstance(operand, np.ndarray):
            value = value.astype({"f": np.float32, "i": np.int32, "b": bool}[value.dtype.kind])
        return self.node("Const", value=tensor(value.dtype.name, value.shape, field(4, value.tobytes())))

    def node(self, kind, *inputs, name=None, **attributes):
        inputs = b"".join(field(3, self.name_of(operand)) for operand in inputs)
        name = name or f"{kind}_{len(self.nodes)}"
        entries = b"".join(field(5, field(1, key) + field(2, attribute(value))) for key, value in attributes.items())
        self.nodes.append(field(1, field(1, name) + field(2, kind) + inputs + entries))
        return name

    def __getattr__(self, kind):
        return lambda *inputs, **attributes: self.node(kind, *inputs, **attributes)

    def encoded(self):
        return b"".join(self.nodes) + field(4, field(1, 1000))

    def save(self):
        Path("model.pb").write_bytes(self.encoded())
        return "model.pb"
