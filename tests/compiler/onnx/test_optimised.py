"""The operators that onnxruntime's optimiser and quantizer write, against onnxruntime."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from models import Model, agrees, assert_matches, assert_refused

MICROSOFT = {"domain": "com.microsoft"}


def optimised(m, y):
    """Gives the file that onnxruntime makes of a model, and the operators in it."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = "optimised.onnx"
    onnxruntime.InferenceSession(m.save(y), options)
    return "optimised.onnx", {node.op_type for node in onnx.load(Path("optimised.onnx")).graph.node}


def test_an_optimised_transformer_layer():
    m = Model()
    x = m.input(1, 5, 8)
    q, k, v = (m.MatMul(x, m.floats(8, 8) / 3) for _ in range(3))
    mixed = m.MatMul(m.Softmax(m.Div(m.MatMul(q, m.Transpose(k, perm=[0, 2, 1])), 3.0)), v)
    y = m.LayerNormalization(m.Add(m.Add(m.MatMul(mixed, m.floats(8, 8)), m.floats(8)), x), m.floats(8), m.floats(8))
    path, kinds = optimised(m, y)
    assert {"FusedMatMul", "SkipLayerNormalization"} <= kinds
    assert_matches(m, y, path=path)


@pytest.mark.parametrize(
    ("kind", "attributes"),
    [
        ("Elu", {"alpha": 0.7}),
        ("Selu", {"alpha": 1.5, "gamma": 0.9}),
        ("Softplus", {}),
        ("Softsign", {}),
        ("ThresholdedRelu", {"alpha": 0.4}),
        ("HardSigmoid", {"beta": 0.1}),
    ],
)
def test_activations_that_join_a_gemm(kind, attributes):
    m = Model()
    y = m.node(kind, m.Gemm(m.input(3, 8), m.floats(8, 5) / 2, m.floats(5)), **attributes)
    path, kinds = optimised(m, y)
    assert kinds == {"FusedGemm"}
    assert_matches(m, y, path=path)


def test_a_fused_activation_ignores_a_parameter_that_it_does_not_have():
    m = Model()
    assert_matches(m, m.FusedGemm(m.input(3, 8), m.floats(8, 5), activation="Relu", activation_alpha=0.1, **MICROSOFT))


@agrees(18, seeds=12)
def test_fused_matmul(m):
    flags = dict(zip(["transA", "transB", "transBatchA", "transBatchB"], m.integers(0, 1, 4), strict=True))

    def operand(side, rows, columns):
        matrix = [columns, rows] if flags["trans" + side] else [rows, columns]
        shape = [matrix[0], 2, 6, matrix[1]] if flags["transBatch" + side] else [2, 6, *matrix]
        return m.input(*shape) if side == "A" or m.pick(0, 1) else m.floats(*shape)

    return m.FusedMatMul(operand("A", 3, 4), operand("B", 4, 5), alpha=0.3, **flags, **MICROSOFT)


@agrees(18, seeds=8)
def test_norms_of_a_residual_sum(m):
    kind, offset = m.pick(
        ("SkipLayerNormalization", [m.pick(None, m.floats(8))]), ("SkipSimplifiedLayerNormalization", [])
    )
    skip = m.input(*m.pick((2, 3, 8), (1, 3, 8), (3, 8)))
    inputs = m.input(2, 3, 8), skip, m.floats(8), *offset, m.pick(None, m.floats(8))
    outputs = m.node(kind, *inputs, outputs=4, epsilon=m.pick(None, 0.1), **MICROSOFT)
    return [outputs[0], outputs[3]]


@agrees(18, seeds=6)
def test_embeddings(m):
    def numbers(count):
        return m.input(value=m.rng.integers(0, count, (2, 5), np.int32))

    segments, table = (numbers(2), m.floats(2, 8)) if m.pick(0, 1) else (None, None)
    mask = m.input(value=np.int32([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]]))
    weights = m.floats(11, 8), m.floats(7, 8), table, m.floats(8), m.floats(8)
    places = numbers(7) if m.pick(0, 1) else None
    return m.EmbedLayerNormalization(numbers(11), segments, *weights, mask, places, outputs=3, **MICROSOFT)


def key_mask(m, queries, keys, with_starts):
    """For two samples. Every query sees the first key."""
    seen = m.rng.integers(0, 2, (2, queries, keys), np.int32)
    seen[..., 0] = 1
    masks = [None, seen, seen[:, 0].copy(), np.int32([keys - 1, 2])]
    mask = m.pick(*masks, *([np.int32([keys, 3, 0, 1])] if with_starts else []))
    return mask if mask is None else m.input(value=mask)


@agrees(18, seeds=20)
def test_self_attention(m):
    causal, past = m.pick(0, 1), m.pick(0, 0, 2)
    widths = None if past else m.pick(None, [8, 8, 6])
    columns = sum(widths or [24])
    inputs = [m.input(2, 4, 5), m.floats(5, columns) / 2, m.floats(columns), key_mask(m, 4, 4 + past, not causal)]
    inputs += [m.input(2, 2, 2, past, 4)] if past else [None, m.pick(None, m.floats(1, 2, 4, 4))]
    settings = {"num_heads": 2, "unidirectional": causal, "qkv_hidden_sizes": widths, "scale": m.pick(None, 0.2)}
    return m.Attention(*inputs, outputs=2 if past else 1, **settings, **MICROSOFT)


def test_later_keys_stay_hidden_from_a_query_whose_own_are_padding():
    m = Model(18)
    inputs = [m.input(1, 4, 5), m.floats(5, 24) / 2, m.floats(24), m.input(value=np.int32([[0, 0, 1, 1]]))]
    assert_matches(m, m.Attention(*inputs, num_heads=2, unidirectional=1, mask_filter_value=-2.0, **MICROSOFT))


@agrees(18, seeds=4)
def test_quantized_self_attention(m):
    m.tolerance, m.absent = 0.03, {"Quantize", "Dequantize"}
    x, scale, zero = m.DynamicQuantizeLinear(m.input(2, 4, 5), outputs=3)
    steps = m.pick(np.float32(0.003), np.linspace(0.001, 0.004, 24, dtype=np.float32))
    weights = m.rng.integers(-60, 60, (5, 24), np.int8)
    zeros = np.zeros(steps.shape, np.int8)
    mask = key_mask(m, 4, 4, True)
    return m.QAttention(x, weights, m.floats(24), scale, steps, mask, zero, zeros, num_heads=2, **MICROSOFT)


@agrees(18, seeds=20)
def test_multi_head_attention(m):
    causal, fresh, past = m.pick((0, 3, 0), (0, 5, 0), (1, 3, 0), (1, 3, 2), (0, 3, 2))
    split = fresh == 5 and m.pick(0, 1)
    keys, values = (m.input(2, 2, fresh, 4) if split else m.input(2, fresh, 8) for _ in range(2))
    inputs = [m.input(2, 3, 8), keys, values, m.pick(None, m.floats(24)), key_mask(m, 3, fresh + past, False)]
    inputs += [m.pick(None, m.floats(2, 1, 3, fresh + past))]
    inputs += [m.input(2, 2, past, 4) for _ in range(2 if past else 0)]
    return m.MultiHeadAttention(*inputs, outputs=3 if past else 1, num_heads=2, unidirectional=causal, **MICROSOFT)


@agrees(18, seeds=10)
def test_fused_rotary_embedding(m):
    turned, heads = m.pick((0, None), (0, 3), (4, 3))
    x = m.input(*m.pick((2, 5, 24), (2, 3, 5, 8)))
    places = m.input(value=m.pick(np.array([2]), m.rng.integers(0, 9, (2, 5))))
    tables = [m.floats(9, (turned or 8) // 2) for _ in range(2)]
    settings = {"num_heads": heads, "rotary_embedding_dim": turned, "interleaved": m.pick(0, 1)}
    return m.RotaryEmbedding(x, places, *tables, **settings, **MICROSOFT)


def test_quantized_where():
    m = Model()
    yes, no = (m.input(value=m.rng.integers(0, 100, (3, 4), np.uint8)) for _ in range(2))
    sides = yes, 0.5, np.uint8(20), no, 0.25, np.uint8(3)
    assert_matches(m, m.QLinearWhere(m.input(value=m.floats(3, 4) > 0), *sides, 0.25, np.uint8(50), **MICROSOFT))


@pytest.mark.parametrize("axis", [None, 1])
@pytest.mark.parametrize("opset", [11, 13])
def test_quantized_softmax_takes_the_last_axis_by_default(opset, axis):
    m = Model()
    x = m.input(value=m.rng.integers(0, 60, (2, 3, 4), np.uint8))
    y = m.QLinearSoftmax(x, 0.05, np.uint8(0), 1 / 256, np.uint8(0), opset=opset, axis=axis, **MICROSOFT)
    assert_matches(m, y, tolerance=1)


def test_prepacked_weights_are_refused_and_plain_ones_are_not():
    def product(m, layout):
        weights, sizes = m.rng.integers(0, 256, (3, 1, 8), np.uint8), {"K": 16, "N": 3, "block_size": 16}
        return m.MatMulNBits(m.input(2, 16), weights, m.floats(3, 1), weight_prepacked=layout, **sizes, **MICROSOFT)

    m = Model()
    assert_matches(m, product(m, 0))
    assert_refused(m.save(product(m, 1)), "'weight_prepacked' 0")


def test_another_operator_of_onnxruntime_is_refused_with_a_remedy():
    m = Model()
    assert_refused(m.save(m.NhwcMaxPool(m.input(1, 4, 4, 2), **MICROSOFT)), "before onnxruntime's tools rewrote it")
