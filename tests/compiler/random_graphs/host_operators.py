"""Kinds of node that the older cores leave to the host. The 8-bit core runs some of them, and leaves it the others."""

import math

from operators import any_axis, broadcastable, conv, product, spatial_axes
from random_model import Rejected


def softmax(m, x):
    return m.node(m.choose("Softmax", "Softmax", "LogSoftmax"), x, axis=m.choose(-1, any_axis(m, x)))


def spelled_norm(m, x):
    """A layer norm, or without its mean an RMS norm, in the primitives that exporters write."""
    if m.chance(0.5):
        x = m.node("Sub", x, m.reduction("ReduceMean", x, [-1]))
    squares = m.node("Pow", x, m.constant(2)) if m.chance(0.5) else m.node("Mul", x, x)
    return m.node("Div", x, m.node("Sqrt", m.node("Add", m.reduction("ReduceMean", squares, [-1]), m.constant(1e-5))))


def norm(m, x):
    axis, shape = any_axis(m, x), m.shape(x)
    if shape[axis] == 1 or shape[-1] == 1:
        raise Rejected  # the norm of one value is its sign, or zero
    kind = m.choose("Layer", "Layer", "Instance", "Group", "Lp", "spelled")
    if kind == "spelled":
        return spelled_norm(m, x)
    if kind == "Lp":
        return m.node("LpNormalization", x, axis=axis)
    if kind == "Layer":
        axis = m.choose(-1, axis)
        return m.node("LayerNormalization", x, m.positive(shape[axis:]), m.weights(shape[axis:]), axis=axis)
    spatial_axes(m, x)
    groups = math.gcd(shape[1], m.between(1, 6)) if kind == "Group" else None
    return m.node(f"{kind}Normalization", x, m.positive(shape[1:2]), m.weights(shape[1:2]), num_groups=groups)


def attention(m, x):
    shape = m.shape(x)
    if len(shape) < 2:
        raise Rejected
    tokens, width = math.prod(shape[1:-1]), shape[-1]
    heads, size = m.between(1, 3), m.between(1, 12)
    x = m.node("Reshape", x, m.integers([shape[0], tokens, width]))

    def project(*order):
        flat = m.node("MatMul", x, m.weights([width, heads * size], width))
        return m.node("Transpose", m.node("Reshape", flat, m.integers([0, 0, heads, size])), perm=order)

    scores = m.node("Mul", m.node("MatMul", project(0, 2, 1, 3), project(0, 2, 3, 1)), m.constant(size**-0.5))
    if m.chance(0.4):
        hidden = [[m.choose(0, -1e4) if key != query else 0 for key in range(tokens)] for query in range(tokens)]
        scores = m.node("Add", scores, m.constant(hidden), largest=math.inf)
    mixed = m.node("MatMul", m.node("Softmax", scores, axis=-1), project(0, 2, 1, 3))
    return m.node("Reshape", m.node("Transpose", mixed, perm=[0, 2, 1, 3]), m.integers([0, 0, -1]))


def computed_product(m, x):
    shape = m.shape(x)
    if len(shape) < 2:
        raise Rejected
    other = m.choose(*[name for name in m.values if m.shape(name) == shape])
    turned = m.node("Transpose", other, perm=[*range(len(shape) - 2), len(shape) - 1, len(shape) - 2])
    return m.node("MatMul", *m.choose((x, turned), (turned, x)))


def function(m, x):
    kind = m.choose("Sin", "Cos", "Atan", "Softsign", "Erf", "Exp", "Sqrt", "Log", "Reciprocal", "Div")
    if kind not in ("Sqrt", "Log", "Reciprocal", "Div"):
        return m.node(kind, x)
    positive = m.node("Add", m.node("Abs", x), m.positive(broadcastable(m, m.shape(x))))
    return m.node(kind, x, positive) if kind == "Div" else m.node(kind, positive)


def along_axis(m, x):
    axis, shape = any_axis(m, x), m.shape(x)
    kind = m.choose("ReduceL2", "ReduceLogSumExp", "TopK", "GatherElements", "Where")
    if kind == "TopK":
        return m.node(kind, x, m.integers([m.between(1, shape[axis])]), axis=axis, unused_results=1)
    if kind == "GatherElements":
        return m.node(kind, x, m.integers(m.random.integers(0, shape[axis], shape)), axis=axis)
    if kind == "Where":
        return m.node(kind, m.constant(m.random.random(broadcastable(m, shape)) < 0.5, bool), x, m.constant(0.5))
    return m.reduction(kind, x, [axis], m.between(0, 1))


def between_products(m, x):
    """What only the host can do, where it cuts the model into two programs."""
    return product(m, m.node(m.choose("Sin", "Cos", "Atan"), m.choose(conv, product)(m, x)))


HOST_KINDS = [softmax, softmax, norm, norm, attention, attention, computed_product, function, function, along_axis]
HOST_KINDS += [between_products] * 3
