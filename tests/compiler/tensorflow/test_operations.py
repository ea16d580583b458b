"""Each of TensorFlow's operations, against its definition in NumPy."""

import numpy as np
import pytest
from frozen_graphs import Graph, field, tensor
from models import assert_matches
from numpy.lib.stride_tricks import sliding_window_view

X = np.random.default_rng(1).normal(size=(1, 6, 7, 4)).astype(np.float32)
PADS = [[0, 0], [1, 2], [3, 0], [0, 1]]
CASES = {}


def case(build):
    CASES[build.__name__] = build
    return build


def windows(x, kernel, stride=1, dilation=1, same=True, fill=0.0):
    """As [batch, row, column, channel, kernel's row, kernel's column]. SAME puts the odd pad at the end."""
    span = (kernel - 1) * dilation + 1
    totals = [max((size - 1) // stride * stride + span - size, 0) * same for size in x.shape[1:3]]
    padded = np.pad(x, [(0, 0), *((total // 2, total - total // 2) for total in totals), (0, 0)], constant_values=fill)
    return sliding_window_view(padded, (span, span), (1, 2))[:, ::stride, ::stride, :, ::dilation, ::dilation]


def convolve(x, weights, **options):
    return np.einsum("nhwcij,ijco->nhwo", windows(x, len(weights), **options), weights)


@case
def convolutions(g, x):
    w = g.floats(3, 3, 4, 5)
    yield g.Conv2D(x, w, strides=[1, 2, 2, 1], padding="SAME", T=np.float32), convolve(X, w, stride=2)
    yield g.Conv2D(x, w, dilations=[1, 2, 2, 1], padding="VALID"), convolve(X, w, dilation=2, same=False)
    explicit = g.Conv2D(x, w, padding="EXPLICIT", explicit_paddings=[0, 0, 1, 2, 3, 0, 0, 0])
    yield explicit, convolve(np.pad(X, [*PADS[:3], [0, 0]]), w, same=False)
    first = g.Conv2D(g.Transpose(x, [0, 3, 1, 2]), w, strides=[1, 1, 2, 2], padding="SAME", data_format="NCHW")
    biased = g.BiasAdd(first, w[0, 0, 0], data_format="NCHW")
    yield biased, (convolve(X, w, stride=2) + w[0, 0, 0]).transpose(0, 3, 1, 2)
    depthwise = np.einsum("nhwcij,ijcm->nhwcm", windows(X, 3), w).reshape(1, 6, 7, 20)
    yield g.DepthwiseConv2dNative(x, w, padding="SAME"), depthwise


@case
def dilation_through_the_batch(g, x):
    w = g.floats(3, 3, 4, 5)
    batch = g.Conv2D(g.SpaceToBatchND(x, [2, 2], [[2, 2], [2, 3]]), w, padding="VALID")
    yield g.BatchToSpaceND(batch, [2, 2], [[0, 0], [0, 1]]), convolve(X, w, dilation=2)


@case
def transposed_convolutions(g, x):
    w = g.floats(3, 3, 2, 4)
    for padding, shape in [("SAME", [1, 12, 13, 2]), ("VALID", [1, 14, 15, 2])]:
        # The gradient: what each element of the result contributes to the forward convolution, weighed by X.
        each = np.eye(np.prod(shape), dtype=np.float32).reshape(-1, *shape[1:])
        gradient = (convolve(each, w, stride=2, same=padding == "SAME") * X).sum((1, 2, 3)).reshape(shape)
        yield g.Conv2DBackpropInput(shape, w, x, strides=[1, 2, 2, 1], padding=padding), gradient


@case
def pools(g, x):
    options = {"ksize": [1, 3, 3, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
    inside = windows(X, 3, stride=2, fill=np.nan)
    yield g.MaxPool(x, **options), np.nanmax(inside, (4, 5))
    yield g.AvgPool(x, **options), np.nanmean(inside, (4, 5))
    yield g.Mean(x, [1, 2]), X.mean((1, 2))
    yield g.Sum(x, -1, keep_dims=True), X.sum(-1, keepdims=True)
    yield g.ArgMax(x, 2, output_type=np.int32), X.argmax(2).astype(np.int32)


@case
def normalization(g, x):
    scale, offset, mean, variance = np.abs(g.floats(4, 4))
    stored = g.FusedBatchNormV3(x, scale, offset, mean, variance, epsilon=0.01, is_training=False)
    yield stored, (X - mean) / np.sqrt(variance + 0.01) * scale + offset
    own = g.FusedBatchNormV3(x, scale, offset, mean[:0], mean[:0])
    yield own, (X - X.mean((0, 1, 2))) / np.sqrt(X.var((0, 1, 2)) + 1e-4) * scale + offset


@case
def resizing(g, x):
    def blend(positions):
        weights = np.stack([np.interp(positions, range(6), row) for row in np.eye(6)])
        return np.einsum("nhwc,hk->nkwc", X, weights).astype(np.float32)

    rows = np.arange(15)
    yield g.ResizeBilinear(x, [15, 7]), blend(rows * 6 / 15)
    yield g.ResizeBilinear(x, [15, 7], half_pixel_centers=True), blend((rows + 0.5) * 6 / 15 - 0.5)
    yield g.ResizeBilinear(x, [15, 7], align_corners=True), blend(rows * 5 / 14)
    yield g.ResizeNearestNeighbor(x, [4, 14]), X[:, [0, 1, 3, 4]].repeat(2, 2)
    yield g.ResizeNearestNeighbor(x, [4, 7], half_pixel_centers=True), X[:, [0, 2, 3, 5]]
    yield g.ResizeNearestNeighbor(x, [3, 7], align_corners=True), X[:, [0, 3, 5]]


@case
def slices(g, x):
    masks = {"begin_mask": 2, "end_mask": 2, "new_axis_mask": 4, "shrink_axis_mask": 1}
    yield g.StridedSlice(x, [0, 0, 0, 2], [1, 0, 0, -1], [1, -1, 1, 3], **masks), X[0, ::-1, None, 2:-1:3]
    yield g.StridedSlice(x, [0, -1], [0, 0], [1, 1], ellipsis_mask=1, shrink_axis_mask=2), X[..., -1]
    for start in (-7, -6):
        backwards = g.StridedSlice(x, [0, start], [1, 0], [1, -1], end_mask=2)
        yield g.ConcatV2(backwards, x, 1), np.concatenate([X[:, start::-1], X], 1)
    yield g.ConcatV2(g.StridedSlice(x, [0, 3], [1, 2**31 - 1], [1, -1]), x, 1), X
    yield g.Slice(x, [0, 1, 2, 0], [1, -1, 3, 2]), X[:, 1:, 2:5, :2]
    yield g.ReverseV2(x, [1, -1]), X[:, ::-1, :, ::-1]
    yield g.GatherV2(x, [[2, 0]], 2), X[:, :, [[2, 0]]]


@case
def ranges(g, x):
    yield g.Add(g.Range(0.0, 0.3, 0.1), g.Max(x, [0, 1, 2, 3])), np.float32([0, 0.1, 0.2]) + X.max()
    yield g.GatherV2(x, g.Range(5, 0, -2), 1), X[:, 5:0:-2]


@case
def splitting_and_joining(g, x):
    halves, thirds = g.Split(3, x, num_split=2), g.SplitV(x, [1, -1, 2], 1, num_split=3)
    yield g.ConcatV2(halves + ":1", halves + ":0", -1, N=2), X[..., [2, 3, 0, 1]]
    yield thirds + ":1", X[:, 1:4]
    columns = g.Unpack(x, axis=2, num=7)
    yield g.Pack(columns + ":6", columns, axis=-1), np.stack([X[:, :, 6], X[:, :, 0]], -1)


@case
def shapes(g, x):
    batch = g.StridedSlice(g.Shape(x), [0], [1], [1], shrink_axis_mask=1)
    yield g.Reshape(x, g.Pack(batch, -1)), X.reshape(1, -1)
    yield g.Squeeze(g.ExpandDims(x, -1), squeeze_dims=[0]), X[0, ..., None]
    yield g.Fill(g.Shape(x), 2.0), np.full_like(X, 2)
    yield g.SpaceToDepth(g.DepthToSpace(x, block_size=2), block_size=2), X
    yield g.DepthToSpace(x, block_size=2), X.reshape(1, 6, 7, 2, 2).transpose(0, 1, 3, 2, 4).reshape(1, 12, 14, 1)


@case
def padding(g, x):
    yield g.Pad(x, PADS), np.pad(X, PADS)
    yield g.PadV2(x, PADS, 3.0), np.pad(X, PADS, constant_values=3)
    for mode in ("reflect", "symmetric"):
        yield g.MirrorPad(x, PADS, mode=mode.upper()), np.pad(X, PADS, mode)


@case
def arithmetic(g, x):
    yield g.LeakyRelu(x), np.maximum(X, 0.2 * X)
    yield g.Relu6(g.Mul(x, 5.0)), np.clip(5 * X, 0, 6)
    yield g.Rsqrt(g.AddV2(g.SquaredDifference(x, 0.5), 1.0)), ((X - 0.5) ** 2 + 1) ** -0.5
    yield g.FloorDiv(g.Cast(g.Mul(x, 9.0), DstT=np.int32), -2), (9 * X).astype(np.int32) // -2
    yield g.SelectV2(g.NotEqual(g.Sign(x), 1.0), x, 7.0), np.where(X > 0, 7, X)
    yield g.BatchMatMulV2(x, x, adj_y=True), X @ X.swapaxes(2, 3)
    yield g.Softmax(x), np.exp(X) / np.exp(X).sum(-1, keepdims=True)
    yield g.TopKV2(x, 2) + ":1", np.argsort(-X)[..., :2].astype(np.int32)


@case
def constants_that_list_their_values(g, x):
    yield g.Mul(x, g.Const(value=tensor("float32", [4], field(5, 1.0) + field(5, 2.0)))), X * np.float32([1, 2, 2, 2])
    yield g.Const(value=tensor("int32", [2], field(7, -3))), np.int32([-3, -3])
    yield g.Const(value=tensor("int64", [2], b"")), np.int64([0, 0])
    yield g.Const(value=tensor("float16", [], field(13, 0x3E00))), np.array(1.5, np.float16)


@case
def selecting(g, x):
    yield g.GatherNd(x, g.Where(g.Greater(x, 1.0))), X[X > 1]
    boxes = [[0, 0, 2, 2], [0, 0, 2, 2.1], [5, 5, 6, 6], [8, 8, 9, 9]]
    scores = g.AddV2([0.7, 0.8, 0.9, 0.1], g.Mul(g.Max(x, [0, 1, 2]), 0.001))
    yield g.NonMaxSuppressionV3(boxes, scores, 10, 0.5, 0.2), np.int32([2, 1])


@case
def a_condition_that_is_constant(g, x):
    is_training = g.PlaceholderWithDefault(False, name="keras_learning_phase")
    paths, flags = g.Switch(x, is_training), g.Switch(is_training, is_training)
    noise = g.RandomUniform(g.Identity([4], "^" + g.Identity(flags + ":1")))
    yield g.Merge(g.Neg(paths), g.Mul(paths + ":1", noise), noise), -X


def built(name):
    g = Graph()
    outputs, expected = zip(*CASES[name](g, g.input(X)))
    return g, outputs, expected


@pytest.mark.parametrize("name", CASES)
def test_operations(name):
    g, outputs, expected = built(name)
    assert_matches(g, None, expected, path=g.save(), cut=",".join(outputs))
