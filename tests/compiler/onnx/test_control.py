"""Loops and scans are unrolled."""

import numpy as np
import pytest
from models import Model, agrees, assert_matches, assert_refused, operations, probe
from onnx import TensorProto, helper, numpy_helper


class Body(Model):
    """A subgraph, whose names differ from those around it."""

    def __init__(self, prefix="b"):
        super().__init__()
        self.prefix = prefix

    def graph(self, *outputs):
        own = {tensor.name for tensor in self.initializers} | {port.name for port in self.inputs}
        own |= {name for node in self.nodes for name in node.output}

        def rename(name):
            return self.prefix + name if name in own else name.removeprefix("outer:")

        for entry in self.initializers + self.inputs:
            entry.name = rename(entry.name)
        for node in self.nodes:
            node.input[:], node.output[:] = list(map(rename, node.input)), list(map(rename, node.output))
        ports = [helper.make_empty_tensor_value_info(rename(name)) for name in outputs]
        return helper.make_graph(self.nodes, "body", self.inputs, ports, self.initializers)

    def counters(self):
        return self.input(value=np.array(0)), self.input(value=np.array(True))


@agrees(13, 21, seeds=8)
def test_loop(m):
    """It ends by its count, or by a condition that follows from the counter."""
    x, b = m.input(6, 2, 3), Body()
    turn, _ = b.counters()
    state = b.Tanh(b.Add(b.MatMul(b.input(2, 3), b.floats(3, 3)), b.Gather("outer:" + x, turn)))
    count, condition = m.pick((5, None), (2, True), (6, True), (None, True))
    body = b.graph(b.Less(turn, 3 if condition else 9), state, b.Neg(state))
    return m.Loop(count, condition, m.floats(2, 3), body=body, outputs=2)


def test_a_loop_that_never_turns_gives_its_initial_state():
    m, b = Model(), Body()
    _, condition = b.counters()
    assert_matches(m, m.Loop(9, False, m.input(3), body=b.graph(b.Identity(condition), b.Neg(b.input(3)))))


def test_turns_share_their_weights():
    """Each turn transposes 4 MiB of them, so copies would pass the limit on folded constants."""
    m, b = Model(), Body()
    _, condition = b.counters()
    weights = np.eye(1024, dtype=np.float32)
    state = b.Gemm(b.input(1, 1024), weights, transB=1)
    state = b.Gemm(state, b.Constant(value=numpy_helper.from_array(weights)), transB=1)
    y = m.Loop(300, None, m.input(1, 1024), body=b.graph(b.Identity(condition), state))
    assert operations(probe(m.save(y))) == ["MatMul"] * 600


def test_nested_loops_that_fill_a_sequence():
    m, outer, inner = Model(), Body("o"), Body("i")
    x = m.input(2)
    turn, condition = inner.counters()
    inner.inputs.append(helper.make_tensor_sequence_value_info("list", TensorProto.FLOAT, None))
    longer = inner.SequenceInsert("list", inner.Mul("outer:" + x, inner.Cast(turn, to=TensorProto.FLOAT)))
    body = inner.graph(inner.Identity(condition), longer)
    turn, condition = outer.counters()
    outer.inputs.append(helper.make_tensor_sequence_value_info("list", TensorProto.FLOAT, None))
    filled = outer.Loop(outer.Add(turn, 1), True, "list", body=body)
    filled = m.Loop(3, True, m.SequenceEmpty(), body=outer.graph(outer.Identity(condition), filled))
    y = m.ConcatFromSequence(m.SequenceErase(filled, 0), axis=0, new_axis=1)
    assert_matches(m, y, [np.outer(np.float32([0, 1, 0, 1, 2]), m.feeds[x])])


@agrees(11, 21, seeds=10)
def test_scan(m):
    b = Body()
    state = b.Add(b.Mul(b.input(3), b.input(3)), b.input(3))
    attributes = {"scan_input_axes": [0, m.pick(1, -1)], "scan_input_directions": m.integers(0, 1, 2)}
    attributes |= {"scan_output_axes": m.integers(-2, 1, 2), "scan_output_directions": m.integers(0, 1, 2)}
    body = b.graph(state, b.Relu(state), b.Neg(state))
    return m.Scan(m.input(3), m.input(4, 3), m.input(3, 4), body=body, num_scan_inputs=2, outputs=3, **attributes)


@agrees(8, seeds=2)
def test_scan_with_a_batch_axis(m):
    b = Body()
    state = b.Add(b.Tanh(b.input(3)), b.input(3))
    body = b.graph(state, b.Neg(state))
    return m.Scan(None, m.input(2, 3), m.input(2, 4, 3), body=body, num_scan_inputs=1, directions=[1], outputs=2)


def test_sequence_map():
    m, b = Model(), Body()
    body = b.graph(b.Add(b.input(1, 3), b.input(3)))
    x, y = m.input(4, 3), m.input(3)
    mapped = m.SequenceMap(m.SplitToSequence(x), y, body=body)
    assert_matches(m, m.ConcatFromSequence(mapped, axis=0), [m.feeds[x] + m.feeds[y]])


@pytest.mark.parametrize(
    ("build", "phrases"),
    [
        (lambda b, go, x: (b.Less(b.ReduceSum(x, keepdims=0), 9.0), x), ["'loop0'", "fixed number of turns"]),
        (lambda b, go, x: (go, b.Frobnicate(x)), ["Frobnicate, at node 'loop0/bfrobnicate0'"]),
        (lambda b, go, x: (go, x), ["loops unrolled", "500000 nodes"]),
        (lambda b, go, x: (go,), ["1 outputs", "2 or more"]),
    ],
)
def test_loops_that_are_refused(build, phrases):
    m, b = Model(), Body()
    body = b.graph(*build(b, b.counters()[1], b.input(3)))
    assert "more" not in assert_refused(m.save(m.Loop(None, True, m.input(3), body=body)), *phrases).replace(
        "or more", ""
    )


def test_a_condition_that_only_some_runtimes_obey_is_refused():
    m, b = Model(), Body()
    turn, _ = b.counters()
    body, x = b.graph(b.Less(turn, 1), b.Add(b.input(3), 1.0)), m.input(3)
    assert_refused(m.save(m.Loop(5, None, x, body=body)), "give it a 'cond' that is true")
    assert_matches(m, m.Loop(5, True, x, body=body), [m.feeds[x] + 2])
