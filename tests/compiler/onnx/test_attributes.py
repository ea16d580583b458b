"""Operators with random shapes and attributes must agree with onnxruntime. SYSTOLA_COUNT sets how many of each."""

import numpy as np
import pytest
from models import Model, agrees, assert_matches
from onnx import helper


def sliding(m, rank, dilates=True):
    """Pads stay below the kernel, and SAME has neither dilation nor gaps, since onnxruntime takes no more."""
    kernel = m.integers(1, 4, rank)
    auto_pad = m.pick("NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    strides = [m.integers(1, size if auto_pad.startswith("SAME") else 3) for size in kernel]
    attributes = {"kernel_shape": kernel, "strides": strides, "auto_pad": auto_pad}
    if auto_pad == "NOTSET":
        attributes["pads"] = [m.integers(0, size - 1) for size in kernel * 2]
        if dilates:
            attributes["dilations"] = m.integers(1, 2, rank)
    return attributes


@agrees(7, 11, 22)
def test_conv(m):
    rank, groups, reads, writes = m.integers(1, 3, 4)
    attributes = sliding(m, rank)
    x = m.input(2, groups * reads, *m.integers(7, 9, rank))
    weights = m.floats(groups * writes, reads, *attributes["kernel_shape"])
    return m.Conv(x, weights, m.pick(None, m.floats(groups * writes)), group=groups, **attributes)


@pytest.mark.parametrize("size", [16, 17, 300])
@pytest.mark.parametrize("exclusive", [0, 1])
@pytest.mark.parametrize("reverse", [0, 1])
def test_long_running_sums(size, exclusive, reverse):
    m = Model()
    assert_matches(m, m.CumSum(m.input(2, size, 3), np.int64(1), exclusive=exclusive, reverse=reverse))


@agrees(11, 22)
def test_conv_transpose(m):
    rank, (groups, reads, writes) = m.integers(1, 2), m.integers(1, 3, 3)
    attributes, sizes = sliding(m, rank), m.integers(4, 6, rank)
    if attributes["auto_pad"] == "NOTSET":
        attributes["output_padding"] = [m.integers(0, stride - 1) for stride in attributes["strides"]]
    elif attributes["auto_pad"] != "VALID" and m.pick(False, True):
        attributes["output_shape"] = [
            s * n - m.integers(0, s - 1) for s, n in zip(attributes["strides"], sizes, strict=True)
        ]
    weights = m.floats(groups * reads, writes, *attributes["kernel_shape"])
    x = m.input(2, groups * reads, *sizes)
    return m.ConvTranspose(x, weights, m.floats(groups * writes), group=groups, **attributes)


@agrees(10, 19, 22)
def test_pool(m):
    rank, kind = m.integers(1, 3), m.pick("MaxPool", "AveragePool")
    attributes = sliding(m, rank, dilates=kind == "MaxPool" or m.opset >= 19)
    if kind == "AveragePool":
        attributes["count_include_pad"] = m.integers(0, 1)
    return m.node(kind, m.input(2, 3, *m.integers(7, 10, rank)), ceil_mode=m.integers(0, 1), **attributes)


@agrees(11, 13, 19)
def test_resize(m):
    mode, shape = m.pick("nearest", "nearest", "linear", "cubic"), [1, 2, *m.integers(3, 14, 2)]
    coordinates = m.pick("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
    attributes = {"mode": mode, "coordinate_transformation_mode": coordinates}
    if mode == "nearest":
        attributes["nearest_mode"] = m.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    if mode == "cubic":
        attributes |= {"exclude_outside": m.integers(0, 1), "cubic_coeff_a": m.pick(-0.5, -0.75)}
    empty = np.zeros(0, np.float32)
    if m.pick(False, True):
        return m.Resize(m.input(*shape), empty, empty, [1, 2, *m.integers(1, 30, 2)], **attributes)
    scales = [1.4, 1.5, 2.0, 7 / 3, 3.0] + ([] if coordinates == "align_corners" else [0.4, 0.5, 0.7])
    return m.Resize(m.input(*shape), empty, [1.0, 1.0, m.pick(*scales), m.pick(*scales)], **attributes)


@agrees(7, 9, 10)
def test_early_resize(m):
    x, mode = m.input(1, 2, *m.integers(3, 9, 2)), m.pick("nearest", "linear")
    scales = [1.0, 1.0, m.pick(1.0, 1.7, 2.0), m.pick(1.5, 3.0, 0.6 if m.opset == 10 else 4.0)]
    if m.opset == 7:
        return m.Upsample(x, scales=scales, mode=mode)
    return m.node("Upsample" if m.opset == 9 else "Resize", x, scales, mode=mode)


@agrees(10, 11, 19)
def test_pad(m):
    mode = m.pick("constant", "reflect", "edge", "wrap" if m.opset == 19 else "constant")
    x, pads = m.input(*m.integers(6, 8, 3)), m.integers(0 if mode == "wrap" else -1, 3, 6)
    return m.Pad(x, pads=pads, mode=mode, value=1.5) if m.opset == 10 else m.Pad(x, pads, 1.5, mode=mode)


@agrees(10, 13)
def test_slices(m):
    bounds = [[m.pick(m.integers(-9, 9), m.integers(-9, 9), 1 << 40, -(1 << 63)) for _ in range(2)] for _ in range(2)]
    return m.Slice(m.input(5, 3, 7), *bounds, [-1, 0], [m.pick(1, 2, 3, -1, -2, 1 << 30) for _ in range(2)])


@agrees(11, 13)
def test_gather(m):
    indices = m.rng.integers(-3, 3, m.pick((), (4,), (2, 3)))
    return m.Gather(m.input(3, 4, 5), m.pick(indices, m.input(value=indices)), axis=m.integers(-3, 2))


@agrees(13)
def test_matmul(m):
    left, right = m.pick([], [3], [2, 1, 3]) + [4], m.pick([4], [4, 5], [6, 4, 5])
    return m.MatMul(m.input(*left), m.floats(*right)) if m.pick(0, 1) else m.MatMul(m.floats(*left), m.input(*right))


@agrees(7, 13)
def test_gemm(m):
    flips = m.integers(0, 1, 2)
    x, weights = m.input(*((4, 3) if flips[0] else (3, 4))), m.floats(*((5, 4) if flips[1] else (4, 5)))
    bias = m.floats(*m.pick((), (5,), (3, 1), (3, 5)))
    return m.Gemm(x, weights, bias, transA=flips[0], transB=flips[1], alpha=m.pick(1.0, -0.3), beta=m.pick(0.0, 2.5))


@agrees(11, 18)
def test_reduce(m):
    kind = "Reduce" + m.pick("Mean", "Sum", "Max", "Min", "Prod", "L1", "L2", "LogSumExp", "SumSquare")
    x, axes, keep = m.input(2, 3, 1, 5), m.pick([1], [-1, 0], [2, 3], [2]), m.integers(0, 1)
    return m.node(kind, x, axes, keepdims=keep) if m.opset == 18 else m.node(kind, x, axes=axes, keepdims=keep)


@agrees(11, 13)
def test_softmax(m):
    return m.node(m.pick("Softmax", "LogSoftmax"), m.input(2, 3, 4, 1), axis=m.integers(-4, 3))


@agrees(21, 23)
def test_normalization(m):
    x, scale, bias = m.input(2, 6, 3, 4), m.floats(6), m.floats(6)
    return [
        m.BatchNormalization(x, scale, bias, m.floats(6), abs(m.floats(6)), epsilon=0.01),
        m.InstanceNormalization(x, scale, bias),
        m.GroupNormalization(x, scale, bias, num_groups=m.pick(1, 2, 3)),
        m.LayerNormalization(x, m.floats(3, 4), m.floats(3, 4), axis=2),
        m.LRN(x, size=m.pick(1, 3, 5), alpha=0.1),
        m.LpPool(x, kernel_shape=[2, 2], p=m.pick(1, 2, 3)),
    ]


@agrees(7, 14, 22)
def test_recurrent(m):
    kind, gates = m.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    attributes = {"hidden_size": 3, "direction": m.pick("forward", "reverse", "bidirectional")}
    ways = 2 if attributes["direction"] == "bidirectional" else 1
    lengths = np.int32(m.integers(0, 4, 2))
    optional = [m.floats(ways, gates * 6), m.pick(lengths, m.input(value=lengths)), m.input(ways, 2, 3)]
    if kind == "GRU":
        attributes["linear_before_reset"] = m.integers(0, 1)
    if kind == "LSTM":
        optional += [m.floats(ways, 2, 3), m.floats(ways, 9)]
    if kind != "RNN" and m.pick(False, True):
        attributes["activations"] = ["HardSigmoid", "Relu", "Tanh"][: gates - 1] * ways
        attributes |= {"activation_alpha": [0.2] * ways, "activation_beta": [0.5] * ways, "clip": 1.5}
    inputs = m.input(4, 2, 5), m.floats(ways, gates * 3, 5), m.floats(ways, gates * 3, 3)
    inputs += tuple(m.pick(None, operand) for operand in optional)
    return m.node(kind, *inputs, outputs=3 if kind == "LSTM" else 2, **attributes)


@agrees(13, 18)
def test_assignment_to_a_slice(m):
    depth = m.integers(1, 2)
    tuples = np.array(list(np.ndindex(*(3, 4)[:depth])))[m.rng.permutation(3)[:2]]
    x = m.input(3, 4, 2)
    return m.ScatterND(x, tuples, m.Relu(m.GatherND(x, tuples[::-1])))


@agrees(13, 21)
def test_quantized_pairs(m):
    """Without their rounding, the result is within half a step."""
    kind, scale = m.pick(np.int8, np.uint8), m.pick(0.004, 0.01)
    zero = kind(m.integers(np.iinfo(kind).min, np.iinfo(kind).max))
    q = m.QuantizeLinear(m.input(1, 2, 6, 6), scale, zero)
    q = m.pick(q, m.MaxPool(q, kernel_shape=[2, 2]), m.Pad(q, [0, 0, 1, 1] * 2, kind(7)), m.Concat(q, q, axis=1))
    q = m.Reshape(m.Transpose(q, perm=[0, 2, 3, 1]), [1, -1])
    m.tolerance, m.absent = 0.0051, {"Quantize", "Dequantize"}
    return m.DequantizeLinear(q, m.pick(scale, scale / 2), m.pick(zero, kind(3)))


@agrees(13)
def test_integer_operators(m):
    """Each of the roundings that are dropped moves the result by less than a step."""
    byte, step, ms = (0.02, np.uint8(128)), (0.1, np.uint8(m.integers(100, 140))), {"domain": "com.microsoft"}
    x = m.input(value=m.rng.integers(0, 256, (1, 2, 5, 5), np.uint8))
    weights = m.rng.integers(0, 256, (3, 2, 3, 3), np.uint8), np.float32([0.002, 0.003, 0.001]), np.uint8([128] * 3)
    y = m.QLinearConv(x, *byte, *weights, *step, np.int32([5000, -9000, 0]), pads=[1] * 4)
    y = m.QLinearAdd(y, *step, m.QLinearSigmoid(y, *step, *byte, **ms), *byte, *step, **ms)
    y = m.QLinearConcat(*step, m.QLinearLeakyRelu(y, *step, *step, alpha=0.2, **ms), *step, y, *step, axis=1, **ms)
    y = m.Flatten(m.QLinearGlobalAveragePool(y, *step, *step, channels_last=0, **ms))
    matrix = m.rng.integers(0, 256, (6, 4), np.uint8), 0.002, np.uint8(120)
    m.tolerance = 1.1
    return [m.QLinearMatMul(y, *step, *matrix, *step), m.QGemm(y, *step, *matrix, np.int32([900] * 4), *step, **ms)]


@agrees(13)
def test_padding_before_windows(m):
    pads, fill = [0, *m.integers(0, 2, 2), 0] * 2, m.pick(0.0, -np.inf, 1.0)
    x = m.Transpose(m.Pad(m.Relu(m.input(1, 6, 7, 2)), pads, fill), perm=[0, 3, 1, 2])
    pooled = m.MaxPool(x, kernel_shape=[3, 3], strides=[2, 1])
    m.absent = set() if fill == 1 else {"Take"}
    if fill == -np.inf:
        return pooled
    return [pooled, m.AveragePool(x, kernel_shape=[2, 2]), m.Conv(x, m.floats(3, 2, 3, 3), pads=[1, 0, 0, 1])]


@agrees(13)
def test_integer_arithmetic(m):
    kind = m.pick(np.int32, np.int64)
    x, y = m.input(value=m.rng.integers(-50, 50, 9, kind)), m.rng.choice(kind([-7, -1, 3, 5]), 9)
    narrow = m.Cast(m.Mul(x, x), to=helper.np_dtype_to_tensor_dtype(np.dtype(np.int8)))
    return [m.Div(x, y), m.Mod(x, y), m.Mod(x, y, fmod=1), m.Where(m.Greater(x, y), m.Abs(x), m.Neg(x)), narrow]


@pytest.mark.parametrize(
    ("size", "resized", "rounding"),
    [(10, 12, "round_prefer_ceil"), (7, 2, "round_prefer_ceil"), (11, 26, "round_prefer_floor")],
)
def test_nearest_resize_sees_a_tie_that_float_division_misses(size, resized, rounding):
    m, empty = Model(13, 0), np.zeros(0, np.float32)
    attributes = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": rounding}
    assert_matches(m, m.Resize(m.input(1, 1, size, 1), empty, empty, [1, 1, resized, 1], **attributes))
