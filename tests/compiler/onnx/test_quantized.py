"""Quantized models keep the rounding that is part of the network, and lose that of 8 bits."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from models import Model, agrees, assert_matches, operations, reference
from onnx import TensorProto, helper
from onnxruntime.quantization import QuantType, quantize_dynamic

MICROSOFT = {"domain": "com.microsoft"}
CONVERSIONS = {"Quantize", "Dequantize", "Cast"}


def packed(m, element, values):
    name = f"packed{len(m.initializers)}"
    m.initializers.append(helper.make_tensor(name, element, np.shape(values), np.ravel(values).tolist()))
    return name


@agrees(13, seeds=12)
def test_coarse_steps_are_kept(m):
    kind, least, greatest = m.pick((np.uint8, 0, 3), (np.int8, -3, 3), (np.int8, -32, 31), (np.uint8, 0, 1))
    q = m.Clip(m.QuantizeLinear(m.input(1, 2, 6, 6), 0.25, kind(0)), kind(least), kind(greatest))
    q = m.pick(q, m.MaxPool(q, kernel_shape=[2, 2]), m.Pad(m.Transpose(q), [0, 1, 1, 0] * 2, kind(7)))
    m.present = {"Quantize"}
    return m.DequantizeLinear(q, 0.25, kind(0))


def test_fine_steps_are_kept_before_a_coarse_one_and_dropped_after_it():
    def fine(x):
        return m.DequantizeLinear(m.QuantizeLinear(x, 0.03, np.int8(0)), 0.03, np.int8(0))

    m = Model()
    y = m.QuantizeLinear(m.MatMul(fine(m.input(50, 8)), m.floats(8, 8) / 3), 0.5, np.uint8(0))
    y = m.DequantizeLinear(m.Clip(y, np.uint8(0), np.uint8(3)), 0.5, np.uint8(0))
    printed = assert_matches(m, fine(m.MatMul(y, m.floats(8, 4) / 3)), tolerance=0.0151)
    assert operations(printed).count("Quantize") == 2


@agrees(13, seeds=8)
def test_fine_steps_are_dropped_behind_a_narrow_range_or_a_relu(m):
    q = m.QuantizeLinear(m.input(1, 2, 6, 6), 0.01, np.int8(0))
    q = m.pick(m.Clip(q, np.int8(-127), np.int8(127)), m.Clip(q, np.int8(40)), m.Clip(q, np.int8(-64), np.int8(63)))
    q = m.pick(q, m.MaxPool(q, kernel_shape=[2, 2]), m.Pad(q, [0, 0, 1, 1] * 2, np.int8(-100)))
    m.tolerance, m.absent = 0.0051, CONVERSIONS
    return m.DequantizeLinear(q, 0.01, np.int8(0))


@agrees(13, seeds=6)
def test_resize_and_pools_between_integer_operators(m):
    step = 0.01, np.uint8(m.integers(100, 150))
    q = m.Resize(m.QuantizeLinear(m.input(1, 2, 3, 4), *step), None, [1.0, 1.0, 2.0, 1.5], mode="linear")
    q = m.QLinearAveragePool(q, *step, *step, kernel_shape=[2, 2], channels_last=m.integers(0, 1), **MICROSOFT)
    m.tolerance, m.absent = 0.021, CONVERSIONS
    return m.DequantizeLinear(q, *step)


@agrees(21, 25, seeds=12)
def test_weights_and_activations_of_four_and_two_bits(m):
    kinds = [
        (TensorProto.INT4, -8, 7),
        (TensorProto.UINT4, 0, 15),
        (TensorProto.INT2, -2, 1),
        (TensorProto.UINT2, 0, 3),
    ]
    element, least, greatest = m.pick(*kinds[: 2 if m.opset == 21 else 4])
    axis = m.integers(0, 1)
    blocks = [(3, 5), (7, 2)][axis]
    weights, zeros = (m.rng.integers(least, greatest + 1, shape) for shape in ((7, 5), blocks))
    scales, zero, x = abs(m.floats(*blocks)), m.integers(least, greatest), m.floats(3, 7)
    parameters = 0.25, packed(m, element, zero)
    y = m.DequantizeLinear(m.QuantizeLinear(m.input(value=x), *parameters), *parameters)
    real = m.DequantizeLinear(packed(m, element, weights), scales, packed(m, element, zeros), axis=axis, block_size=3)

    def spread(values):
        return np.repeat(values, 3, axis)[:7, :5]

    steps = np.clip(np.round(x * 4) + zero, least, greatest) - zero
    m.expected = [np.float32(steps / 4 @ ((weights - spread(zeros)) * spread(scales)))]
    return m.MatMul(y, real)


def test_packed_raw_data_and_an_output_of_four_bits():
    m = Model(21)
    m.initializers.append(TensorProto(name="w", data_type=TensorProto.INT4, dims=[3], raw_data=b"\x8f\x07"))
    q = m.QuantizeLinear(m.input(value=np.float32([-9, 2.5, 9])), 1.0, output_dtype=TensorProto.INT4)
    assert_matches(m, [m.Identity("w"), q], [np.int8([-1, -8, 7]), np.int8([-8, 2, 7])])


@agrees(21, seeds=15)
def test_matmul_n_bits(m):
    bits, depth, block = m.pick(4, 4, 8), m.pick(32, 40, 75), m.pick(16, 32)
    blocks = -(-depth // block)
    weights = m.rng.integers(0, 256, (5, blocks, block * bits // 8), np.uint8)
    zeros = m.pick(
        None, m.rng.integers(0, 256, (5, -(-blocks * bits // 8)), np.uint8), m.floats(5, blocks) if bits == 4 else None
    )
    m.tolerance, m.absent = 1e-3, CONVERSIONS
    inputs = m.input(2, 3, depth), weights, m.floats(5, blocks) / 2**bits, zeros, None, m.pick(None, m.floats(5))
    return m.MatMulNBits(*inputs, K=depth, N=5, bits=bits, block_size=block, **MICROSOFT)


@agrees(21, seeds=10)
def test_gather_block_quantized(m):
    element, least = m.pick((TensorProto.INT4, -8), (TensorProto.UINT4, 0), (TensorProto.UINT8, 0))
    width, blocks, count = (16, 1, 256) if element == TensorProto.UINT8 else (32, 2, 16)
    table, zeros = (packed(m, element, least + m.rng.integers(0, count, (6, size))) for size in (width, blocks))
    indices = m.input(value=m.rng.integers(0, 6, (2, 3)))
    return m.GatherBlockQuantized(table, indices, m.floats(6, 2), m.pick(None, zeros), block_size=16, **MICROSOFT)


@agrees(13, seeds=8)
def test_integer_products_are_exact(m):
    def integers(*shape):
        return m.rng.integers(0, 256, shape, np.uint8)

    zero = m.pick(None, np.uint8(m.integers(0, 255)))
    a, x = m.input(value=integers(2, 3, 4)), m.input(value=integers(1, 4, 5, 5))
    m.tolerance = 0
    return [
        m.MatMulInteger(a, integers(4, 5), zero, m.pick(None, np.uint8(9), integers(5))),
        m.MatMulInteger(a, m.input(value=integers(2, 4, 2)), zero, zero),
        m.ConvInteger(x, integers(6, 2, 2, 3), zero, np.uint8(130), group=2, pads=[1, 0, 1, 2]),
    ]


@pytest.mark.parametrize("values", [[-3, 0.4, 1.1], [2, 3, 7], [-5, -1.3], [0, 0]])
def test_dynamic_quantization_alone(values):
    m = Model()
    assert_matches(m, m.DynamicQuantizeLinear(m.input(value=np.float32(values)), outputs=3))


@pytest.mark.parametrize("per_channel", [False, True])
def test_what_quantize_dynamic_writes_needs_no_host(per_channel):
    m = Model(14)
    y = m.Relu(m.Conv(m.input(1, 2, 4, 5), m.floats(4, 2, 3, 3) / 4, m.floats(4), pads=[1] * 4))
    y = m.Reshape(y, [4, 4, 5])
    y = m.Add(m.MatMul(y, m.floats(5, 6) / 2), m.MatMul(y, m.floats(5, 6) / 2))
    y = m.LSTM(y, m.floats(2, 12, 6) / 4, m.floats(2, 12, 3) / 4, hidden_size=3, direction="bidirectional")
    model = m.proto(y)
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info(y, TensorProto.FLOAT, [4, 2, 4, 3]))
    del model.opset_import[1:]
    quantize_dynamic(model, "quantized.onnx", per_channel=per_channel, weight_type=QuantType.QUInt8)
    written = {node.op_type for node in onnx.load("quantized.onnx").graph.node}
    assert {"ConvInteger", "MatMulInteger", "DynamicQuantizeLSTM"} <= written
    printed = assert_matches(m, y, tolerance=0.03, path=Path("quantized.onnx"))
    assert not {*CONVERSIONS, "Window", "Select"} & set(operations(printed))


def test_integer_products_after_a_static_quantizer_need_no_host():
    m = Model()
    q = m.QuantizeLinear(m.input(3, 4), 0.03, np.uint8(128))
    sums = m.MatMulInteger(q, m.rng.integers(0, 256, (4, 5), np.uint8), np.uint8(128), np.uint8(120))
    y = m.Mul(m.Cast(m.Add(sums, np.int32([900, -7000, 0, 3, 5000])), to=TensorProto.FLOAT), 3e-4)
    assert not CONVERSIONS & set(operations(assert_matches(m, y, tolerance=0.06)))


def test_fused_dynamic_products():
    m = Model()
    weights, scales, zeros = m.rng.integers(0, 256, (4, 5), np.uint8), abs(m.floats(5)) / 100, np.uint8([120] * 5)
    x, bias = m.input(3, 4), m.floats(5)
    q, scale, zero = m.DynamicQuantizeLinear(x, outputs=3)
    outputs = [m.DynamicQuantizeMatMul(x, weights, scales, zeros, bias, **MICROSOFT)]
    outputs.append(m.MatMulIntegerToFloat(q, weights, scale, scales, zero, zeros, bias, **MICROSOFT))
    assert not CONVERSIONS & set(operations(assert_matches(m, outputs, tolerance=0.03)))


GENERAL = {"domain": "qonnx.custom_op.general"}
HALVES = np.float32([5.5, 2.5, 1.6, 1.1, 1.0, 0.0, -1.0, -1.1, -1.6, -2.5, -5.5])
ROUNDED = {
    "ROUND": [6, 2, 2, 1, 1, 0, -1, -1, -2, -2, -6],
    "half_even": [6, 2, 2, 1, 1, 0, -1, -1, -2, -2, -6],
    "CEIL": [6, 3, 2, 2, 1, 0, -1, -1, -1, -2, -5],
    "FLOOR": [5, 2, 1, 1, 1, 0, -1, -2, -2, -3, -6],
    "UP": [6, 3, 2, 2, 1, 0, -1, -2, -2, -3, -6],
    "DOWN": [5, 2, 1, 1, 1, 0, -1, -1, -1, -2, -5],
    "HALF_UP": [6, 3, 2, 1, 1, 0, -1, -1, -2, -3, -6],
    "HALF_DOWN": [5, 2, 2, 1, 1, 0, -1, -1, -2, -2, -5],
}


@pytest.mark.parametrize("mode", ROUNDED)
def test_qonnx_rounding_modes(mode):
    m = Model()
    sources = m.input(value=HALVES / 4), HALVES / 4
    outputs = [m.Quant(x, 0.25, 0.0, 4.0, signed=1, narrow=0, rounding_mode=mode, **GENERAL) for x in sources]
    assert_matches(m, outputs, [np.float32(ROUNDED[mode]) / 4] * 2)


@pytest.mark.parametrize(
    ("bits", "signed", "narrow", "zero", "expected"),
    [
        (3, 1, 0, 0, [3, 2, 2, 1, 1, 0, -1, -1, -2, -2, -4]),
        (3, 1, 1, 0, [3, 2, 2, 1, 1, 0, -1, -1, -2, -2, -3]),
        (2, 0, 0, 0, [3, 2, 2, 1, 1, 0, 0, 0, 0, 0, 0]),
        (2, 0, 1, 0, [2, 2, 2, 1, 1, 0, 0, 0, 0, 0, 0]),
        (3, 0, 0, 2, [5, 2, 2, 1, 1, 0, -1, -1, -2, -2, -2]),
        (3, 0, 0, 3, [4, 3, 2, 1, 1, 0, -1, -1, -2, -3, -3]),
        (1, 1, 0, 0, [1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1]),
        (1, 0, 0, 0, [1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0]),
    ],
)
def test_qonnx_ranges(bits, signed, narrow, zero, expected):
    m, scales = Model(), np.float32([[0.5], [2]])
    x = m.input(value=HALVES * scales)
    y = m.IntQuant(x, scales, float(zero), float(bits), signed=signed, narrow=narrow, **GENERAL)
    assert_matches(m, y, [np.float32(expected) * scales])


@pytest.mark.parametrize("domain", ["qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas", "qonnx"])
@pytest.mark.parametrize("bits", [8, 16, 24])
def test_wide_qonnx_quantizers_become_a_clip(domain, bits):
    m, scale = Model(), 2.0 ** (2 - bits)
    y = m.Quant(m.input(value=HALVES), [[scale]], 0.0, float(bits), signed=1, narrow=1, domain=domain)
    assert operations(assert_matches(m, y, [np.clip(HALVES, scale - 2, 2 - scale)])) == ["Clip"]


def test_qonnx_signs_truncation_and_thresholds():
    m = Model()
    x, integers = m.input(value=HALVES), m.input(value=np.float32([[-7, -1, 0], [3, 6, 30]]) / 2)
    outputs = [
        m.BipolarQuant(x, 0.5, **GENERAL),
        m.Trunc(integers, 0.5, 0.0, 6.0, 4.0, rounding_mode="FLOOR", **GENERAL),
        m.Trunc(integers, 0.5, 0.0, 6.0, 2.0, 3.0, rounding_mode="ROUND", signed=1, narrow=0, **GENERAL),
        m.MultiThreshold(integers, np.float32([[-4, 1.5], [0, 1], [0, 15]]), out_scale=2.0, out_bias=-1.0, **GENERAL),
    ]
    expected = [
        [0.5] * 6 + [-0.5] * 5,
        [[-1, -0.5, 0], [0, 0.5, 3.5]],
        [[-4, 0, 0], [2, 4, 6]],
        [[1, -1, 1], [3, 3, 3]],
    ]
    assert_matches(m, outputs, [np.float32(values) for values in expected])


@pytest.mark.parametrize("rank", [1, 2])
def test_qonnx_channels_last(rank):
    def network(m, move, **domain):
        x, weights = move(m.floats(1, 4, *[7, 8][:rank])), move(m.floats(6, 2, *[3, 2][:rank]))
        y = m.Conv(m.input(value=x), weights, m.floats(6), group=2, pads=[1] * rank + [0] * rank, **domain)
        y = m.BatchNormalization(y, m.floats(6), m.floats(6), m.floats(6), abs(m.floats(6)), momentum=0.9, **domain)
        return m.MaxPool(y, kernel_shape=[2] * rank, strides=[2] * rank, **domain)

    def channels_last(values):
        return np.ascontiguousarray(np.moveaxis(values, 1, -1))

    plain, m = Model(), Model()
    (expected,) = reference(plain, network(plain, np.asarray))
    y = network(m, channels_last, domain="qonnx.custom_op.channels_last")
    assert operations(assert_matches(m, y, [channels_last(expected)])).count("Transpose") == 2
