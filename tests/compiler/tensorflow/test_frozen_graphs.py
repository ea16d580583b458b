"""Whole frozen graphs, through the command line."""

import json
from pathlib import Path

import numpy as np
import pytest
from frozen_graphs import Graph, field, tensor
from models import assert_refused, emulated, probe, systola
from test_operations import X, convolve, windows


def classifier():
    """As Keras freezes one: an unknown batch, weights behind an Identity, and an output that waits for a NoOp."""
    g = Graph()
    weights, bias, dense = g.floats(3, 3, 4, 9) / 6, g.floats(9), g.floats(108, 5) / 10
    x = g.input(X, declared=[-1, 6, 7, 4])
    g.Placeholder(name="labels", dtype=np.int32)
    x = g.Relu(g.BiasAdd(g.Conv2D(x, g.Identity(weights), padding="SAME"), bias), name="features")
    x = g.MaxPool(x, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="SAME")
    g.Identity(g.MatMul(g.Reshape(x, [-1, 108]), dense), "^" + g.NoOp("^" + g.Identity(bias)), name="Identity")
    features = np.maximum(convolve(X, weights) + bias, 0)
    return g, features, windows(features, 2, stride=2).max((4, 5)).reshape(1, 108) @ dense


@pytest.mark.parametrize("arch", ["pynqz1", "pynqz1_ext"])
def test_a_plain_network_is_wholly_on_the_array(arch):
    g, features, scores = classifier()
    found = emulated(g.save(), [np.concatenate([X, X])], "-i", "x:0 [2]", "--host-ops", "false", arch=arch)
    np.testing.assert_allclose(found[0], np.concatenate([scores, scores]), atol=0.1)
    np.testing.assert_allclose(emulated("model.pb", [X], "-o", "features:0", arch=arch)[0], features, atol=0.1)


def test_ports_have_the_channels_last():
    g, features, _ = classifier()
    systola("compile", "-a", "pynqz1", "-m", g.save(), "-o", "features", "--host-ops", "false")
    tmodel = json.loads(Path("model_pb_pynqz1.tmodel").read_text())
    assert [(port["name"], port["size"]) for port in tmodel["inputs"] + tmodel["outputs"]] == [
        ("x", 42),
        ("features", 84),
    ]
    np.savetxt("x.csv", np.pad(X.reshape(42, 4), [(0, 0), (0, 4)]), delimiter=",")
    systola("emulate", "-m", "model_pb_pynqz1.tmodel", "-i", "x.csv", "-o", "y.csv")
    np.testing.assert_allclose(np.loadtxt("y.csv", delimiter=",").reshape(1, 6, 7, 16)[..., :9], features, atol=0.1)


def test_the_outputs_are_what_nothing_reads():
    printed = probe(classifier()[0].save())
    assert [line for line in printed.splitlines() if line.startswith(("input", "output"))] == [
        "input x: [1,6,7,4]",
        "output Identity",
    ]


@pytest.mark.parametrize(
    ("build", "phrases"),
    [
        (lambda g, x: g.Mul(x, g.ReadVariableOp(g.VarHandleOp())), ["VarHandleOp", "convert_variables_to_constants"]),
        (lambda g, x: g.Merge(g.Switch(x, g.Less(g.Sum(x, [0, 1, 2, 3]), 0.0))), ["Switch", "for inference"]),
        (lambda g, x: g.Relu(x, leak=0.1), ["(Relu)", "'leak'"]),
        (lambda g, x: g.MaxPool(x, ksize=[1, 1, 1, 2]), ["'ksize'", "channels"]),
        (lambda g, x: g.Conv2D(x, g.floats(1, 1, 3, 2)), ["(Conv2D)", "4 channels"]),
        (lambda g, x: g.Conv2D(x, g.floats(1, 1, 4, 2), data_format="NCHW_VECT_C"), ["NCHW_VECT_C"]),
        (lambda g, x: g.Add(x, g.Const(value=tensor("float32", [2], field(4, bytes(4))))), ["4 bytes"]),
        (lambda g, x: g.Add(x, g.Const(value=tensor("float32", [1 << 30], b""))), ["limit"]),
        (lambda g, x: g.Split(0, x, num_split=1 << 40), ["limit"]),
    ],
)
def test_faulty_graph(build, phrases):
    g = Graph()
    build(g, g.input(X))
    assert_refused(g.save(), *phrases)


def test_a_file_cut_short():
    Path("model.pb").write_bytes(classifier()[0].encoded()[:1000])
    assert_refused("model.pb", "model.pb", "cut short")
