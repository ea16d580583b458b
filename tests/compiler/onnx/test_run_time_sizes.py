"""Tensors whose sizes depend on the data, and branches that do, against onnxruntime."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from models import Model, assert_matches, assert_refused, operations, probe
from onnx import TensorProto, helper

FLOAT = TensorProto.FLOAT


def count(m, rows):
    return m.Shape(rows, end=1)


def padded_to_nine(m, rows):
    """As PyTorch exports F.pad(rows, (0, 0, 0, 9 - len(rows)))."""
    pairs = m.Reshape(m.Concat([0, 0, 0], m.Sub([9], count(m, rows)), axis=0), [-1, 2])
    pads = m.Reshape(m.Transpose(m.Slice(pairs, [-1], [-(2**63) + 1], [0], [-1])), [-1])
    return m.Pad(rows, pads, 7.0)


def ranks(m, rows):
    return m.Range(0, m.Squeeze(count(m, rows)), 1)


def column(m, rows, index=0):
    return m.Gather(rows, index, axis=1)


# Each follows `rows`, which holds those of 8 rows of 4 that start with a positive number.
TAILS = {
    "itself, twice": lambda m, rows: [m.Identity(rows), m.Identity(rows)],
    "arithmetic": lambda m, rows: m.Where(m.Less(rows, 0.0), m.Sigmoid(rows), m.Clip(m.Mul(rows, m.floats(4)), 0.0)),
    "outer": lambda m, rows: m.Sub(m.Unsqueeze(rows, [0]), m.Unsqueeze(rows, [-2])),
    "shape": lambda m, rows: [m.Shape(rows), m.Size(rows), m.Cast(m.Shape(rows, start=-1), to=FLOAT)],
    "slice": lambda m, rows: [m.Slice(rows, [1, 1], [300, -1]), m.Slice(rows, [-2], [-99], [0], [-2])],
    "slice to a count": lambda m, rows: m.Slice(m.floats(9, 2), [0], count(m, rows), [0], [2]),
    "split": lambda m, rows: m.Split(rows, [1, 3], axis=1, outputs=2) + m.Split(rows, axis=1, num_outputs=2, outputs=2),
    "reshape": lambda m, rows: [m.Reshape(rows, [-1, 2]), m.Flatten(rows, axis=0), m.Transpose(rows)],
    "reshape to a count": lambda m, rows: m.Reshape(rows, m.Concat(count(m, rows), [2, 2], axis=0), allowzero=1),
    "squeeze": lambda m, rows: m.Squeeze(m.Unsqueeze(rows, [0, 3]), [-1]),
    "concat": lambda m, rows: m.Concat(m.floats(2, 8), m.Concat(rows, rows, axis=1), axis=0),
    "pad": padded_to_nine,
    "tile": lambda m, rows: [m.Tile(rows, [2, 3]), m.Tile(m.floats(2), count(m, rows))],
    "expand": lambda m, rows: m.Expand(m.floats(2, 1, 1), m.Shape(rows)),
    "fill": lambda m, rows: m.ConstantOfShape(m.Shape(rows)),
    "range": lambda m, rows: [
        m.Range(m.Size(rows), 2, -3),
        m.Range(0.5, m.Cast(m.Size(rows), to=FLOAT), 1.5),
    ],
    "gather": lambda m, rows: [m.Gather(rows, [[3, -4]], axis=1), m.Gather(m.floats(2, 8, 3), ranks(m, rows), axis=1)],
    "gather elements": lambda m, rows: m.GatherElements(rows, m.ArgMax(rows, axis=1), axis=1),
    "gather tuples": lambda m, rows: m.GatherND(rows, m.Transpose(m.NonZero(m.Less(rows, 0.0)))),
    "scatter": lambda m, rows: m.ScatterND(m.floats(9, 4), m.Unsqueeze(ranks(m, rows), [1]), rows, reduction="add"),
    "top": lambda m, rows: m.TopK(column(m, rows), m.Min(count(m, rows), [3]), outputs=2),
    "reduce": lambda m, rows: [m.ReduceSum(rows, [0]), m.ReduceMax(rows, keepdims=0), m.ReduceMean(rows, [1])],
    "softmax": lambda m, rows: m.Softmax(rows, axis=0),
    "products": lambda m, rows: m.Gemm(m.MatMul(rows, m.floats(4, 3)), m.floats(2, 3), m.floats(2), transB=1),
    "compress": lambda m, rows: m.Compress(rows, m.Less(column(m, rows, 1), 0.0), axis=0),
    "unique": lambda m, rows: m.Unique(m.Round(column(m, rows, 1)), sorted=m.pick(0, 1), outputs=4),
}


def selected_rows(m, kept):
    values = m.floats(8, 4)
    values[:, 0] = m.rng.permutation(np.arange(8) - 7.5 + kept)
    x = m.input(value=values)
    return m.GatherND(x, m.Transpose(m.NonZero(m.Greater(column(m, x), 0.0))))


@pytest.mark.parametrize("kept", [0, 1, 5, 8])
@pytest.mark.parametrize("tail", TAILS)
def test_what_follows_a_selection(tail, kept):
    m = Model(seed=kept)
    assert_matches(m, TAILS[tail](m, selected_rows(m, kept)))


@pytest.mark.parametrize("seed", range(12))
def test_non_max_suppression(seed):
    m = Model(seed=seed)
    centred = seed % 2
    boxes = m.input(value=np.abs(m.floats(2, 30, 4)) if centred else m.floats(2, 30, 4))
    scores = m.input(value=np.round(m.floats(2, 3, 30), 1))
    settings = [[m.pick(2, 2**63 - 1)], [m.pick(0.0, 0.3, 0.7)], [m.pick(0.0, 0.5, 9.0)]][: m.pick(1, 2, 3, 3)]
    assert_matches(m, m.NonMaxSuppression(boxes, scores, *settings, center_point_box=centred))


def test_fixed_sizes_stay_fixed():
    m = Model()
    rows = selected_rows(m, 3)
    width = m.Shape(rows, start=1)
    fixed = m.Reshape(padded_to_nine(m, rows), m.Concat([1, 9], width, axis=0))
    printed = assert_matches(m, [rows, m.Conv(fixed, m.floats(2, 9, 1))])
    assert f"{rows}: [-1,4]" in printed
    assert ": [1,2,4] = Conv(" in printed


@pytest.mark.parametrize(
    ("tail", "phrase"),
    [
        (lambda m, rows: m.Add(rows, m.floats(3, 4)), "do not broadcast"),
        (lambda m, rows: m.Reshape(rows, [3, 4]), "cannot take the shape"),
        (lambda m, rows: m.Gather(rows, 2), "index 2"),
        (lambda m, rows: m.GatherND(rows, [[-3, 0]]), "index -3"),
        (lambda m, rows: m.TopK(rows, [3], axis=0, outputs=2), "does not hold 3"),
        (lambda m, rows: m.Squeeze(m.Slice(rows, [1], [9])), "axes of Squeeze"),
        (lambda m, rows: m.Split(rows, [1, 2], outputs=2), "do not add up"),
        (lambda m, rows: m.Tile(rows, [1 << 25, 1]), "limit"),
    ],
)
def test_a_size_that_does_not_suit_is_refused_when_it_arises(tail, phrase):
    m = Model()
    path = m.save(tail(m, selected_rows(m, 2)))
    np.save("input_0.npy", m.feeds["x0"])
    probe(path)
    assert phrase in probe(path, "", "", ".", status=1)


def branch(m, build):
    """The nodes that `build` adds, as a graph of their own."""
    first = len(m.nodes)
    output = m.Identity(build())
    nodes = m.nodes[first:]
    # A node is named after its position, which others must not take.
    m.nodes[first:] = [helper.make_node("Identity", ["x0"], [f"unused_{node.output[0]}"]) for node in nodes]
    return helper.make_graph(nodes, "branch", [], [onnx.ValueInfoProto(name=output)])


def choice_by_rate(rate, fast, slow):
    m = Model()
    x = m.input(1, 6)
    is_fast = m.Equal(m.input(value=np.array(rate), name="rate"), 16000)
    return m, m.If(is_fast, then_branch=branch(m, lambda: fast(m, x)), else_branch=branch(m, lambda: slow(m, x)))


def dense(rows, columns):
    return lambda m, x: m.MatMul(x, m.floats(rows, columns))


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("columns", [3, 5])
def test_either_branch(rate, columns):
    printed = assert_matches(*choice_by_rate(rate, dense(6, 3), dense(6, columns)))
    assert operations(printed).count("MatMul") == 2


@pytest.mark.parametrize(("sound", "other"), [(8000, 16000), (16000, 8000)])
def test_a_branch_that_does_not_suit_the_shapes(sound, other):
    m, y = choice_by_rate(sound, *(dense(6 if rate == sound else 4, 3) for rate in (16000, 8000)))
    weights = next(w for w in map(onnx.numpy_helper.to_array, m.initializers) if w.shape == (6, 3))
    assert_matches(m, y, [m.feeds["x0"] @ weights])
    np.save("input_1.npy", other)
    Path("output_0.npy").unlink()
    assert "[1,6] and [4,3] cannot be multiplied" in probe("model.onnx", "", "", ".", status=1)
    assert not Path("output_0.npy").exists()


def test_branches_that_cannot_be_joined():
    m, y = choice_by_rate(8000, dense(4, 3), dense(5, 3))
    assert_refused(m.save(y), "neither branch", "[4,3]", "[5,3]")
    m, y = choice_by_rate(8000, dense(6, 3), lambda m, x: m.Frobnicate(x))
    assert_refused(m.save(y), "Frobnicate")
    m, y = choice_by_rate(8000, dense(6, 3), lambda m, x: m.Squeeze(x))
    assert_refused(m.save(y), "differ in rank", "--pin 'rate=VALUE'")


@pytest.mark.parametrize("kept", [0, 3])
def test_the_other_branch_may_fail(kept):
    m = Model()
    rows = selected_rows(m, kept)
    nothing, first = branch(m, lambda: np.zeros(0, np.float32)), branch(m, lambda: m.Gather(rows, 0))
    assert_matches(m, m.If(m.Equal(m.Size(rows), 0), then_branch=nothing, else_branch=first))
