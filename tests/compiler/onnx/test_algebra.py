"""Einsum, transforms, attention and the less common arithmetic, with random shapes and attributes."""

import numpy as np
import pytest
from models import Model, agrees, assert_matches, operations
from onnx import AttributeProto
from onnx.reference import ReferenceEvaluator

EQUATIONS = {
    "nkctv,kvw->nctw": [(1, 3, 2, 4, 5), (3, 5, 6)],
    "ij,jk": [(2, 3), (3, 4)],
    "bA,Ab": [(2, 3), (3, 2)],
    "aB": [(2, 3)],
    "i,j": [(3,), (4,)],
    "i,i": [(3,), (3,)],
    "ii": [(3, 3)],
    "iji->ji": [(3, 2, 3)],
    "iii,ij->j": [(3, 3, 3), (3, 2)],
    "ij,jk->k": [(2, 3), (3, 4)],
    ",ij->ji": [(), (2, 3)],
    "...ij,...jk": [(2, 1, 3, 4), (5, 4, 2)],
    "a...b, b... -> ...a": [(2, 3, 4, 5), (5, 1, 4)],
    "bhqd,bhkd->bhqk": [(2, 3, 4, 5), (2, 3, 6, 5)],
    "bi,oij,bj->bo": [(2, 3), (5, 3, 4), (2, 4)],
    "ab,cd,bc,de->ea": [(2, 3), (4, 5), (3, 4), (5, 2)],
    "bij,bjk->bik": [(1, 2, 3), (4, 3, 1)],
}


@pytest.mark.parametrize("constant", [None, 0, 1])
@pytest.mark.parametrize("equation", EQUATIONS)
def test_einsum(equation, constant):
    m = Model()
    values = [m.floats(*shape) for shape in EQUATIONS[equation]]
    operands = [value if i == constant else m.input(value=np.asarray(value)) for i, value in enumerate(values)]
    assert_matches(m, m.Einsum(*operands, equation=equation), [np.asarray(np.einsum(equation, *values))])


@pytest.mark.parametrize("equation", ["nctv,vw->nctw", "vw,nctv->nwct", "nctv,cv->nt", "nctv,tvw,w->nct"])
def test_a_constant_operand_of_einsum_becomes_weights(equation):
    m, sizes = Model(), dict(zip("nctvw", range(2, 7), strict=True))
    terms = [(term, m.floats(*map(sizes.get, term))) for term in equation.split("->")[0].split(",")]
    y = m.Einsum(*[m.input(value=value) if "n" in term else value for term, value in terms], equation=equation)
    (product,) = [line for line in assert_matches(m, y).splitlines() if "MatMul(" in line]
    assert ", constant[" in product


def test_einsum_of_integers():
    m = Model()
    a, b = m.rng.integers(-(1 << 20), 1 << 20, (2, 3, 3))
    assert_matches(m, m.Einsum(m.input(value=a), b, equation="ij,jk"), [a @ b])
    assert (np.load("output_0.npy") == a @ b).all()


def as_pairs(values):
    return np.stack([values.real, values.imag], -1).astype(np.float32)


@agrees(17, 20, seeds=24)
def test_dft(m):
    inverse, one_sided, axis = m.integers(0, 1), m.integers(0, 1), m.pick(1, 2, -2)
    parts = 1 + inverse if one_sided else m.integers(1, 2)
    x, length = m.floats(2, 5, 6, parts), m.pick(None, 4, 7, 8)
    transform = [[np.fft.fft, np.fft.rfft], [np.fft.ifft, np.fft.irfft]][inverse][one_sided]
    result = transform(x[..., 0] + 1j * x[..., 1] if parts == 2 else x[..., 0], length, axis % 4)
    m.expected = [np.float32(result[..., None]) if inverse and one_sided else as_pairs(result)]
    attributes = {"inverse": inverse, "onesided": one_sided}
    if m.opset == 17:
        return m.DFT(m.input(value=x), length, axis=axis, **attributes)
    return m.DFT(m.input(value=x), length, None if axis == -2 else axis, **attributes)


@agrees(17, seeds=16)
def test_stft(m):
    parts, step, length = m.integers(1, 2), m.pick(1, 4, 6, 20), m.pick(8, 12, 15)
    one_sided = m.integers(0, 1) if parts == 1 else 0
    x, window = m.floats(2, 47, parts), m.pick(None, m.floats(length))
    signal = x[..., 0] + 1j * x[..., 1] if parts == 2 else x[..., 0]
    frames = np.lib.stride_tricks.sliding_window_view(signal, length, 1)[:, ::step] * (1 if window is None else window)
    m.expected, m.present = [as_pairs((np.fft.rfft if one_sided else np.fft.fft)(frames))], {"Conv"}
    given = m.input(value=m.pick(x, signal) if parts == 1 else x)
    return m.STFT(given, step, window, length if window is None else m.pick(None, length), onesided=one_sided)


@agrees(17, seeds=8)
def test_windows_and_mel_filters(m):
    size, periodic = m.integers(2, 30), m.integers(0, 1)
    windows = [m.node(kind + "Window", size, periodic=periodic) for kind in ("Hann", "Hamming", "Blackman")]
    edges = m.pick(0.0, 20.0, 300.0), m.pick(3800.0, 7600.0, 7990.0)
    return [*windows, m.MelWeightMatrix(m.integers(4, 40), m.pick(64, 400, 511), 16000, *edges), m.Relu(m.input(1))]


@agrees(11, 22, seeds=8)
def test_convolution_with_computed_weights_or_bias(m):
    x, weights = m.input(2, 4, 5, 6), m.floats(4, 2, 2, 3)
    inputs = x, m.pick(weights, m.input(value=weights)), m.input(4)
    return [m.node(kind, *inputs, group=2, strides=[2, 1], pads=[1, 0, 0, 1]) for kind in ("Conv", "ConvTranspose")]


def test_a_computed_bias_leaves_the_weights_constant():
    m = Model()
    assert operations(assert_matches(m, m.Conv(m.input(1, 2, 5), m.floats(3, 2, 2), m.input(3))))[0] == "Conv"


def onnx_reference(m, outputs):
    return ReferenceEvaluator(m.proto(outputs)).run(None, m.feeds)


@agrees(23, 24, 25, seeds=45)
def test_attention(m):
    """ONNX's own evaluator judges, since onnxruntime lacks several of the forms."""
    heads, shared, past = *m.pick((2, 2), (4, 2), (3, 1)), m.pick(0, 0, 2)
    attributes = {"is_causal": m.integers(0, 1), "qk_matmul_output_mode": m.pick(1, 2, 3)}
    attributes |= m.pick({}, {"scale": 0.7}, {"softcap": 1.5})
    if m.opset == 25:
        attributes |= m.pick(
            {"left_window_size": 1}, {"left_window_size": 0, "right_window_size": 1 - attributes["is_causal"]}
        )
    if m.pick(False, True):
        inputs = [m.input(2, heads, 3, 4), m.input(2, shared, 5, 4), m.input(2, shared, 5, 6)]
    else:
        inputs = [m.input(2, 3, heads * 4), m.input(2, 5, shared * 4), m.input(2, 5, shared * 6)]
        attributes |= {"q_num_heads": heads, "kv_num_heads": shared}
    mask = m.floats(*m.pick([], [2, 1], [2, heads]), 3, 5 + past - (m.integers(0, 1) if m.opset > 23 else 0))
    inputs.append(m.pick(None, mask, m.input(value=mask > 0.5)))
    if past:
        inputs += [m.input(2, shared, past, 4), m.input(2, shared, past, 6)]
    elif m.opset > 23 and m.pick(False, True):
        inputs += [None, None, m.input(value=np.int64(m.integers(2, 5, 2)))]
    outputs = m.Attention(*inputs, outputs=4, **attributes)
    m.expected = onnx_reference(m, outputs)
    return outputs


def test_causal_attention_needs_no_guard():
    m = Model(23)
    x = m.input(1, 2, 3, 4)
    assert "Select" not in operations(assert_matches(m, m.Attention(x, x, x, is_causal=1)))


@agrees(23, seeds=12)
def test_rotary_embedding(m):
    turned = m.pick(0, 4, 8)
    attributes, pairs = {"interleaved": m.integers(0, 1), "rotary_embedding_dim": turned}, (turned or 8) // 2
    x = m.input(*m.pick((2, 3, 5, 8), (2, 5, 24)))
    if m.pick(False, True):
        tables = m.floats(9, pairs), m.floats(9, pairs), m.input(value=m.rng.integers(0, 9, (2, 5)))
    else:
        tables = m.input(2, 5, pairs), m.floats(2, 5, pairs)
    return m.RotaryEmbedding(x, *tables, num_heads=3, **attributes)


@agrees(18, seeds=6)
def test_bits(m):
    kind = m.pick(np.uint8, np.uint32)
    x = m.input(value=m.rng.integers(0, np.iinfo(kind).max, (2, 5), kind))
    shifts, signed = kind(m.integers(0, 7, 5)), m.input(value=np.int8(m.integers(-128, 127, 5)))
    outputs = [m.BitShift(x, shifts, direction=way) for way in ("LEFT", "RIGHT")] + [
        m.BitwiseNot(x),
        m.BitwiseNot(signed),
    ]
    m.tolerance = 0
    return outputs + [m.node("Bitwise" + name, signed, np.int8(-77)) for name in ("And", "Or", "Xor")]


@agrees(20, seeds=4)
def test_infinities_shrink_and_standardisation(m):
    odd = m.input(value=np.float32([np.inf, -np.inf, np.nan, 0, 3e38]))
    x = m.input(2, 3, 4, 2)
    return [
        m.IsInf(odd, detect_negative=m.integers(0, 1), detect_positive=m.integers(0, 1)),
        m.Shrink(x, lambd=0.7, bias=m.pick(0.0, 1.5)),
        m.MeanVarianceNormalization(x, **m.pick({}, {"axes": [1, 3]})),
    ]


@agrees(29, seeds=6)
def test_running_products_and_functions_near_zero(m):
    x, exclusive, reverse = m.floats(2, 7), m.integers(0, 1), m.integers(0, 1)
    ordered = x[:, :: -1 if reverse else 1]
    products = np.cumprod(np.hstack([np.ones((2, 1), np.float32), ordered]), 1)[:, 1 - exclusive : 8 - exclusive]
    m.expected, m.tolerance = [products[:, :: -1 if reverse else 1], np.expm1(x * 1e-9), np.log1p(x * 1e-9)], 0
    small = m.input(value=x * 1e-9)
    return [m.CumProd(m.input(value=x), -1, exclusive=exclusive, reverse=reverse), m.Expm1(small), m.Log1p(small)]


@agrees(11, seeds=5)
def test_determinant(m):
    size = m.integers(1, 5)
    x = m.floats(3, size, size)
    x[0, 0, 0], x[1, :, 0] = 0, 0  # needs a pivot, and has none
    return m.Det(m.input(value=x))


@pytest.mark.parametrize("constant", [False, True])
def test_integer_powers_are_exact(constant):
    m = Model()
    bases, exponents = np.array([3, -7, 4097, 5, -1, 1, 2, 0]), np.array([39, 11, 2, 0, 65, -3, -1, 0])
    y = m.Pow(m.input(value=bases), exponents if constant else m.input(value=exponents))
    assert_matches(m, y)
    assert np.load("output_0.npy").tolist() == [3**39, -(7**11), 4097**2, 1, -1, 1, 0, 1]


def test_log_sum_exp_of_infinities():
    m = Model()
    rows = np.float32([[-np.inf, -np.inf], [np.inf, 1], [-np.inf, 2], [1e30, 1e30]])
    assert_matches(m, m.ReduceLogSumExp(m.input(value=rows), [1], keepdims=0), [np.logaddexp(*rows.T)])


def test_no_axes_standardise_the_whole_tensor():
    m = Model()
    y = m.MeanVarianceNormalization(m.input(2, 3, 4, 5))
    m.nodes[0].attribute.add(name="axes", type=AttributeProto.INTS)
    x = m.feeds["x0"]
    assert_matches(m, y, [(x - x.mean()) / x.std()])


@pytest.mark.parametrize(("start", "limit", "delta"), [(0.1, 0.6, 0.25), (0.2, 1.2, 0.5), (0.0, 0.3, 0.1)])
def test_a_range_of_floats_has_the_length_that_onnxruntime_gives_it(start, limit, delta):
    m = Model()
    assert_matches(m, m.Add(m.input(1), m.Range(start, limit, delta)))


def test_nan_survives_a_sign_and_either_side_of_an_extreme():
    m = Model()
    a, b = (m.input(value=np.float32(values)) for values in ([np.nan, 1, -2], [1, np.nan, 3]))
    assert_matches(m, m.Concat(m.Max(a, b), m.Min(a, b), m.Sign(a), axis=0))


def test_nan_does_not_pass_a_threshold():
    m = Model()
    assert_matches(m, m.ThresholdedRelu(m.input(value=np.float32([np.nan, 1, 2]))))
