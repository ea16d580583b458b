"""The ways in which exporters write a model, and what -i and -o make of it."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from models import Model, assert_matches, operations, probe
from onnx import AttributeProto, TensorProto, helper, numpy_helper


def test_shape_arithmetic_is_folded():
    m = Model(13)
    x = m.input(1, 3, 5, 7, declared=["n", 3, "h", "w"])
    sizes = m.Floor(m.Mul(m.Cast(m.Slice(m.Shape(x), [2], [4]), to=TensorProto.FLOAT), 1.4))
    y = m.Resize(x, None, None, m.Concat(m.Slice(m.Shape(x), [0], [2]), m.Cast(sizes, to=TensorProto.INT64), axis=0))
    y = m.Reshape(y, m.Concat(m.Unsqueeze(m.Gather(m.Shape(y), 0), [0]), [-1], axis=0))
    assert operations(assert_matches(m, y, shapes="x0 [,,5,7]")) == ["Take", "Take", "Reshape"]


@pytest.mark.parametrize(
    ("shapes", "first", "second"),
    [("", 1, 1), ("[4]", 4, 4), ("a [3]", 3, 3), ("a:0 [ 2 , 8 ] , b [5,]", 2, 5), ("[2], b[0] [7]", 2, 7)],
)
def test_input_shapes(shapes, first, second):
    m = Model()
    name = "b[0]" if "b[0]" in shapes else "b"
    outputs = [m.Relu(m.input(1, 8, name=port, declared=["batch", 8])) for port in ("a:0", name)]
    assert f"input a:0: [{first},8]\ninput {name}: [{second},8]" in probe(m.save(outputs), shapes)


@pytest.mark.parametrize("name", ["relu0", "relu0:0"])
def test_cut_drops_what_follows_unjudged(name):
    m = Model()
    words = m.input(value=np.array(["a"], object))
    last = m.Frobnicate(m.Relu(m.input(4)), words)
    assert probe(m.save(last), "", name) == "input x1: [4]\nrelu0: [4] = Clip(x1) beta=inf\noutput relu0\n"


def gelu(m, x):
    return m.Mul(m.Mul(x, m.Add(m.Erf(m.Div(x, 2**0.5)), 1.0)), 0.5)


def recurrence(m, x):
    return m.Squeeze(m.RNN(x, m.floats(1, 3, 3), m.floats(1, 3, 3), hidden_size=3), [1])


@pytest.mark.parametrize("build", [gelu, recurrence])
def test_a_simplified_tensor_keeps_a_name_that_cuts_the_model(build):
    m = Model()
    features = build(m, m.input(2, 1, 3))
    assert f"Softmax({features})" in probe(m.save(m.Softmax(features)))


def test_unsorted_nodes_and_initializers_listed_as_inputs():
    m = Model(8)
    y = m.Sigmoid(m.Add(m.Relu(m.input(2, 3)), m.floats(3)))
    m.inputs.insert(0, helper.make_tensor_value_info("c0", TensorProto.FLOAT, [3]))
    m.nodes.reverse()
    assert_matches(m, y)


def test_outputs_that_share_a_value_keep_their_names():
    m = Model()
    x = m.input(3)
    y = m.Relu(x)
    outputs = [m.Identity(y), y, m.Dropout(x), m.Shape(x), m.Relu(x)]
    assert assert_matches(m, outputs).endswith("".join(f"output {name}\n" for name in outputs))


@pytest.mark.parametrize("kind", [np.float16, np.float64])
def test_other_floating_types_need_no_casts(kind):
    m = Model()
    x = m.Cast(m.input(value=m.floats(2, 3).astype(kind)), to=TensorProto.FLOAT)
    y = m.MatMul(x, m.Cast(m.floats(3, 2).astype(kind), to=TensorProto.FLOAT))
    y = m.Cast(y, to=helper.np_dtype_to_tensor_dtype(np.dtype(kind)))
    assert operations(assert_matches(m, y, tolerance=0.01)) == ["MatMul"]


@pytest.mark.parametrize("element", [1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 16])
def test_every_type_of_weights_in_typed_fields(element):
    m = Model()
    m.initializers.append(helper.make_tensor("w", element, [3], [1, 0, 1] if element == 9 else [100, 0, 3]))
    assert_matches(m, m.Mul(m.input(3), m.Cast("w", to=TensorProto.FLOAT)))


def test_external_and_sparse_weights():
    m = Model()
    values, indices = numpy_helper.from_array(m.floats(2)), numpy_helper.from_array(np.int64([[0, 1], [1, 3]]))
    sparse = m.Constant(sparse_value=helper.make_sparse_tensor(values, indices, [2, 4]))
    y = m.Add(m.Add(m.MatMul(m.input(2, 3), m.floats(3, 4)), m.floats(4)), sparse)
    Path("folder/below").mkdir(parents=True)
    onnx.save(m.proto(y), "folder/m.onnx", save_as_external_data=True, location="below/w.bin", size_threshold=0)
    assert_matches(m, y, path="folder/m.onnx")


def test_functions_with_attributes_and_defaults():
    leaky = helper.make_node("LeakyRelu", ["a"], ["b"])
    leaky.attribute.append(AttributeProto(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT))
    two = helper.make_node("Constant", [], ["two"], value=numpy_helper.from_array(np.float32(2)))
    body = [leaky, two, helper.make_node("Mul", ["b", "two"], ["c"])]
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    default = [helper.make_attribute("slope", 0.3)]
    m = Model()
    m.functions = [
        helper.make_function("local", "Inner", ["a"], ["c"], body, opsets, attribute_protos=default),
        helper.make_function(
            "local", "Outer", ["a"], ["b"], [helper.make_node("Inner", "a", "b", domain="local")], opsets
        ),
    ]
    x = m.input(9)
    assert_matches(m, [m.Inner(x, slope=0.7, domain="local"), m.Outer(x, domain="local")])


def test_a_function_reads_a_tensor_attribute_twice():
    body = [helper.make_node("Constant", [], [name]) for name in "st"]
    for node in body:
        node.attribute.append(AttributeProto(name="value", ref_attr_name="factor", type=AttributeProto.TENSOR))
    body += [helper.make_node("Mul", "as", "b"), helper.make_node("Add", "bt", "c")]
    m = Model()
    m.functions = [helper.make_function("local", "F", "a", "c", body, [helper.make_opsetid("", 18)], ["factor"])]
    assert_matches(m, [m.F(m.input(9), factor=numpy_helper.from_array(m.floats(9)), domain="local")])


@pytest.mark.parametrize(("width", "expected"), [(1, ["Clip", "Reshape"]), (2, ["Clip", "Tanh"])])
def test_if_takes_the_branch_that_shapes_choose(width, expected):
    def branch(kind):
        port = helper.make_tensor_value_info(kind, TensorProto.FLOAT, None)
        return helper.make_graph([helper.make_node(kind, ["relu0"], [kind])], kind, [], [port])

    m = Model()
    condition = m.Equal(m.Gather(m.Shape(m.Relu(m.input(3, width))), [1]), [1])
    y = m.If(condition, then_branch=branch("Squeeze"), else_branch=branch("Tanh"))
    assert operations(assert_matches(m, y)) == expected


def test_sequences_of_known_length():
    m = Model()
    parts = m.SplitToSequence(m.input(2, 7), 3, axis=1)
    parts = m.SequenceInsert(parts, m.Relu(m.SequenceAt(parts, -1)), 0)
    stacked = m.ConcatFromSequence(m.SplitToSequence("x0", axis=0, keepdims=0), axis=-1, new_axis=1)
    assert_matches(m, [m.ConcatFromSequence(parts, axis=1), m.SequenceLength(parts), stacked])


def test_ranges_as_old_pytorch_writes_them():
    m = Model(11)
    x = m.input(5)
    ones = m.ConstantOfShape(m.Shape(x), value=numpy_helper.from_array(np.int64([1])))
    positions = m.Add(m.Squeeze(m.Transpose(m.NonZero(ones)), axes=[1]), m.Range(9, 0, -2))
    assert operations(assert_matches(m, m.Add(x, m.Cast(positions, to=TensorProto.FLOAT)))) == ["Add"]


def test_standardized_weights_are_folded():
    m = Model()
    statistics = m.floats(4), m.floats(4), np.zeros(4, np.float32), np.ones(4, np.float32)
    weights = m.BatchNormalization(m.floats(1, 4, 18), *statistics, training_mode=1, momentum=1.0, outputs=3)[0]
    y = m.Conv(m.input(1, 2, 5, 5), m.Reshape(weights, [4, 2, 3, 3]))
    assert operations(assert_matches(m, y)) == ["Conv"]


def test_an_empty_list_does_not_decide_the_axis_of_a_concat():
    m = Model()
    x, empty = m.input(2, 3), np.zeros(0, np.float32)
    outputs = [m.Concat(empty, x, x, axis=axis) for axis in (1, -1)]
    assert_matches(m, outputs, [np.tile(m.feeds[x], 2)] * 2)


def test_operators_of_early_converters():
    m = Model(7)
    y = m.Affine(m.ImageScaler(m.input(1, 2, 3, 3), scale=0.5, bias=[1.0, -1.0]), alpha=3.0, beta=0.25)
    assert_matches(m, y, [(m.feeds["x0"] * 0.5 + np.float32([[[1]], [[-1]]])) * 3 + 0.25])


@pytest.mark.parametrize(
    "activate",
    [
        lambda m, x: m.Relu(x),
        lambda m, x: m.Tanh(x),
        lambda m, x: m.LeakyRelu(x, alpha=0.3),
        lambda m, x: m.HardSigmoid(x, alpha=0.4, beta=0.1),
        lambda m, x: m.Clip(x, -0.5, 1.0),
    ],
)
def test_models_that_onnxruntime_has_optimised(activate):
    m = Model()
    y = m.Flatten(activate(m, m.Conv(m.input(1, 2, 3, 3), m.floats(2, 2, 2, 2))))
    y = activate(m, m.Gemm(y, m.floats(8, 5) / 4, m.floats(5)))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = "optimised.onnx"
    onnxruntime.InferenceSession(m.save(y), options)
    assert b"FusedConv" in Path("optimised.onnx").read_bytes()
    assert_matches(m, y, path="optimised.onnx")


def test_gemm_of_any_rank_in_the_newest_opset():
    m = Model(29)
    weights, bias = m.floats(4, 5), m.floats(5)
    y = m.Gemm(m.input(2, 3, 4), weights, bias, beta=2.0)
    assert_matches(m, y, [m.feeds["x0"] @ weights + 2 * bias])


def test_maps_too_small_for_their_scale_or_kernel():
    m = Model()
    x = m.input(1, 2, 2, 2)
    pooled = m.AveragePool(x, kernel_shape=[3, 3], strides=[2, 2])
    assert_matches(m, [m.Resize(x, None, [1.0, 1.0, 1.4, 1.4], mode="linear"), pooled])


def test_same_padding_is_never_negative():
    m = Model()
    y = m.Conv(m.input(1, 1, 12), [[[1.0]]], strides=[4], auto_pad="SAME_UPPER")
    assert_matches(m, y, [m.feeds["x0"][..., ::4]])


def test_names_that_are_not_text_are_spelt_out():
    m = Model()
    path = Path(m.save(m.Relu(m.input(2, name="a\x1bZ"))))
    path.write_bytes(path.read_bytes().replace(b"a\x1bZ", b"a\x1b\xff"))
    assert probe(path).startswith("input a%1B%FF: [2]")


def test_a_chain_longer_than_the_call_stack():
    m = Model()
    y = m.input(2)
    for _ in range(50_000):
        y = m.Tanh(y)
    m.nodes.reverse()
    assert len(operations(probe(m.save(y)))) == 50_000


def test_a_cast_to_bfloat16_is_removed_as_others_between_floating_types_are():
    m = Model()
    y = m.Cast(m.Neg(m.Cast(m.input(3), to=TensorProto.BFLOAT16)), to=TensorProto.FLOAT)
    assert "Cast" not in operations(assert_matches(m, y, [-m.feeds["x0"]]))
