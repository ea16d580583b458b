"""Operators that pick, mark, write and sample by position, with random shapes and attributes."""

import numpy as np
import pytest
from models import Model, agrees, assert_matches, probe
from onnx import TensorProto


def either(m, value):
    """A constant, or an input."""
    return value if m.pick(False, True) else m.input(value=value)


@agrees(14, seeds=12)
def test_trilu(m):
    shape = m.pick([], [2], [2, 1]) + m.integers(1, 5, 2)
    x = m.input(value=np.where(m.floats(*shape) > 1, np.float32(-np.inf), m.floats(*shape)))
    return m.Trilu(x, m.pick(None, either(m, np.array(m.integers(-6, 6)))), upper=m.integers(0, 1))


@agrees(11, seeds=12)
def test_one_hot_and_eye(m):
    indices = m.rng.integers(-7, 7, m.pick((3,), (2, 3)))
    values = either(m, np.float32([-1, 2.5]))
    kind = m.pick(np.int64, np.float32)
    hot = m.OneHot(m.input(value=indices.astype(kind)), kind(5), values, axis=m.integers(-2, 1))
    typed = m.pick({}, {"dtype": TensorProto.INT64})
    return [hot, m.EyeLike(m.input(*m.integers(1, 4, 2)), k=m.integers(-4, 4), **typed)]


@agrees(11, 13, seeds=10)
def test_hardmax_takes_the_first_of_equals(m):
    return m.Hardmax(m.input(value=m.floats(2, 3, 4).round()), axis=m.integers(-3, 2))


@agrees(18, seeds=10)
def test_compress_reverse_and_crop(m):
    x, time = m.input(4, 4, 3), m.integers(0, 1)
    return [
        m.Compress(x, np.array([True, m.pick(False, True), True]), **m.pick({}, {"axis": 1}, {"axis": -1})),
        m.ReverseSequence(x, either(m, np.int64(m.integers(1, 4, 4))), time_axis=time, batch_axis=1 - time),
        m.CenterCropPad(x, m.integers(1, 8, 2), axes=[-1, 0]),
    ]


@agrees(13, seeds=15)
def test_gather_nd(m):
    shared = m.integers(0, 2)
    indices = m.rng.integers(-3, 3, [3, 4][:shared] + m.pick([], [2], [2, 1]) + [m.integers(1, 2)])
    return m.GatherND(m.input(3, 4, 3, 5), either(m, indices), batch_dims=shared)


@agrees(18, seeds=20)
def test_scatter(m):
    reduction, axis, depth = m.pick("none", "add", "mul", "min", "max"), m.integers(-3, 2), m.integers(1, 3)
    x, shape = m.input(3, 4, 3), m.integers(1, 3, 3)
    tuples = m.rng.integers(-3, 3, (2, 2, depth))
    return [
        m.ScatterElements(x, either(m, m.rng.integers(-3, 3, shape)), m.input(*shape), axis=axis, reduction=reduction),
        m.ScatterND(x, either(m, tuples), m.input(2, 2, *(3, 4, 3)[depth:]), reduction=reduction),
    ]


def test_one_index_of_a_tuple_cannot_spill_into_the_next_row():
    m = Model()
    y = m.GatherND(m.input(3, 4), m.input(value=np.int64([[0, 5]])))
    for i, value in enumerate(m.feeds.values()):
        np.save(f"input_{i}.npy", value)
    assert "index 5 lies outside an axis of size 4" in probe(m.save(y), "", "", ".", status=1)


@agrees(24, seeds=6)
def test_tensor_scatter(m):
    mode = m.pick("linear", "circular")
    starts = m.input(value=np.int64(m.integers(0, 3 if mode == "linear" else 9, 2)))
    return m.TensorScatter(m.input(2, 3, 5, 2), m.input(2, 3, 2, 2), m.pick(None, starts), mode=mode)


@agrees(12, 22)
def test_max_pool_indices(m):
    """The values are whole numbers, so that there are ties."""
    rank = m.integers(1, 3)
    kernel = m.integers(2, 3, rank)
    attributes = {"kernel_shape": kernel, "strides": m.integers(1, 3, rank), "dilations": m.integers(1, 2, rank)}
    attributes |= {"pads": m.integers(0, 1, 2 * rank), "ceil_mode": m.integers(0, 1), "storage_order": m.integers(0, 1)}
    return m.MaxPool(m.input(value=m.floats(2, 2, *m.integers(6, 8, rank)).round() + 0), outputs=2, **attributes)


@agrees(11, 22, seeds=10)
def test_max_unpool(m):
    shape = [2, 3, *m.integers(4, 7, m.integers(1, 3))]
    window = {"kernel_shape": [2] * len(shape[2:]), "strides": [2] * len(shape[2:])}
    pooled, indices = m.MaxPool(m.input(*shape), outputs=2, **window)
    return m.MaxUnpool(m.Neg(pooled), indices, *([shape] if any(size % 2 for size in shape[2:]) else []), **window)


@agrees(18, seeds=10)
def test_col2im(m):
    image, block, strides, dilations = (
        m.integers(5, 7, 2),
        m.integers(1, 3, 2),
        m.integers(1, 3, 2),
        m.integers(1, 2, 2),
    )
    pads = m.integers(0, 2, 4)
    room = np.add(image, pads[:2]) + pads[2:] - np.multiply(dilations, np.subtract(block, 1)) - 1
    x = m.input(2, 3 * np.prod(block), np.prod(room // strides + 1))
    return m.Col2Im(x, image, block, strides=strides, dilations=dilations, pads=pads)


@agrees(16, 20, 22, seeds=45)
def test_grid_sample(m):
    rank = 2 if m.opset == 16 else m.pick(2, 2, 3)
    mode = m.pick("linear", "nearest", "cubic" if rank == 2 else "linear")
    attributes = {"padding_mode": m.pick("zeros", "border", "reflection"), "align_corners": m.integers(0, 1)}
    attributes["mode"] = "bi" + mode if m.opset == 16 and mode != "nearest" else mode
    x = m.input(2, 3, *m.integers(2, 5, rank))
    return m.GridSample(x, m.input(value=1.5 * m.floats(2, *m.integers(2, 4, rank), rank)), **attributes)


@agrees(20, seeds=6)
def test_affine_grid(m):
    rank = m.integers(2, 3)
    return m.AffineGrid(m.input(2, rank, rank + 1), [2, 3, *m.integers(2, 5, rank)], align_corners=m.integers(0, 1))


@agrees(10, 16, seeds=18)
def test_roi_align(m):
    corners = m.rng.uniform(-3, 9, (5, 2))
    boxes = np.float32(np.hstack([corners, corners + m.rng.uniform(0.1, 9, (5, 2))]))
    attributes = {"output_height": m.integers(1, 3), "output_width": m.integers(1, 4), "mode": m.pick("avg", "max")}
    attributes |= {"sampling_ratio": m.integers(0, 2), "spatial_scale": m.pick(0.5, 1.0)}
    if m.opset >= 16:
        attributes["coordinate_transformation_mode"] = m.pick("half_pixel", "output_half_pixel")
    x, pictures = m.floats(2, 3, 7, 9), np.int64(m.integers(0, 1, 5))
    return m.RoiAlign(m.input(value=x), m.input(value=boxes), m.input(value=pictures), **attributes)


@agrees(19, 22, seeds=8)
def test_deformable_convolution(m):
    groups, offset_groups, kernel = m.integers(1, 2), m.integers(1, 2), m.integers(1, 3, 2)
    attributes = {"strides": m.integers(1, 2, 2), "dilations": m.integers(1, 2, 2), "pads": m.integers(0, 1, 2) * 2}
    room = np.add([6, 7], 2 * np.array(attributes["pads"][:2])) - np.multiply(
        attributes["dilations"], np.subtract(kernel, 1)
    )
    pixels, taps = (room - 1) // attributes["strides"] + 1, offset_groups * np.prod(kernel)
    inputs = m.input(2, 4, 6, 7), m.floats(6, 4 // groups, *kernel), m.input(2, 2 * taps, *pixels), m.floats(6)
    m.present = {"Conv"}
    mask = m.pick(None, m.input(2, taps, *pixels))
    return m.DeformConv(*inputs, mask, group=groups, offset_group=offset_groups, **attributes)


@agrees(19, seeds=6)
def test_resize_of_integers(m):
    """Doubling has weights that float32 holds exactly, so truncation meets no noise."""
    kind = m.pick(np.uint8, np.int8, np.int32)
    x = m.input(value=m.rng.integers(0 if kind == np.uint8 else -100, 100, (1, 2, 3, 4)).astype(kind))
    return [m.Resize(x, None, [1.0, 1.0, 2.0, 2.0], mode=mode) for mode in ("nearest", "linear")]


@pytest.mark.parametrize("computed", [False, True])
@pytest.mark.parametrize("end", [2**31 - 1, 2**63 - 1, 7])
def test_a_backward_slice_to_the_largest_integer_reaches_the_start(end, computed):
    m = Model()
    x = m.input(5)
    y = m.Slice(x, [-2], m.input(value=np.array([end])) if computed else [end], [0], [-1])
    assert_matches(m, m.Concat(y, x, axis=0))


def test_parts_and_crops_that_leave_nothing():
    m = Model()
    x = m.input(4)
    first, _, last = m.Split(x, num_outputs=3, outputs=3)
    assert_matches(m, [m.Concat(last, first, axis=0), m.ReduceMax(last), m.ReduceMin(last), m.Pad(x, [-5, 3], 1.5)])


def test_a_range_of_large_integers():
    m = Model()
    assert_matches(m, m.Sub(m.Range(2**60, 2**60 + 5, 2), m.input(value=np.array([2**60]))))
