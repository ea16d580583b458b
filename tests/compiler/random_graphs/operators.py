"""Each function adds a few nodes of one kind, with random attributes, to the tensor x and gives the result."""

import math

from random_model import Rejected


def spatial_axes(m, x):
    if len(m.shape(x)) not in (3, 4):
        raise Rejected
    return len(m.shape(x)) - 2


def any_axis(m, x):
    if not m.shape(x):
        raise Rejected
    return m.between(-len(m.shape(x)), len(m.shape(x)) - 1)


def window(m, axes):
    """The attributes that convolutions and pools share."""
    kernel = m.several(axes, 1, 4)
    attributes = {"kernel_shape": kernel, "strides": m.several(axes, 1, m.choose(1, 3))}
    if m.chance(0.2):
        # onnxruntime pads by a negative amount where the stride passes the kernel, which ONNX does not define.
        attributes["strides"] = list(map(min, attributes["strides"], kernel))
        return attributes | {"auto_pad": m.choose("SAME_UPPER", "SAME_LOWER", "VALID")}
    if m.chance(0.3):
        attributes["dilations"] = m.several(axes, 1, 2)
    return attributes | {"pads": [m.between(0, size - 1) for size in kernel * 2]}


def conv(m, x):
    attributes = window(m, spatial_axes(m, x))
    channels = m.shape(x)[1]
    group = m.choose(1, 1, channels, math.gcd(channels, m.between(2, 6)))
    outputs = group * m.between(1, max(2, 18 // group))
    if m.chance(0.25):
        operator, shape = "ConvTranspose", [channels, outputs // group]
        attributes["output_padding"] = [m.between(0, stride - 1) for stride in attributes["strides"]]
    else:
        operator, shape = "Conv", [outputs, channels // group]
    kernel = attributes["kernel_shape"]
    weights = m.weights(shape + kernel, channels // group * math.prod(kernel))
    return m.node(operator, x, weights, *[m.weights([outputs])] * m.between(0, 1), group=group, **attributes)


def residual(m, x):
    axes, channels = spatial_axes(m, x), m.shape(x)[1]

    def same_conv(source, size):
        weights = m.weights([channels, channels] + [size] * axes, channels * size**axes)
        return m.node("Conv", source, weights, pads=[size // 2] * 2 * axes)

    branch = same_conv(m.node("Relu", normalize(m, x)) if m.chance(0.5) else x, 3)
    return m.node(m.choose("Add", "Add", "Sub"), branch, same_conv(x, 1) if m.chance(0.4) else x)


def pool(m, x):
    attributes = window(m, spatial_axes(m, x))
    operator = m.choose("MaxPool", "MaxPool", "AveragePool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool")
    if operator.startswith("Global"):
        return m.node(operator, x)
    if operator == "AveragePool":
        attributes["count_include_pad"] = m.between(0, 1)
    if "pads" in attributes:
        attributes["ceil_mode"] = m.between(0, 1)
    spans = zip(attributes["kernel_shape"], attributes.get("dilations", [1, 1]), m.shape(x)[2:], strict=False)
    if any((kernel - 1) * dilation >= size for kernel, dilation, size in spans):
        raise Rejected  # a window might hold only padding
    return m.node(operator, x, **attributes)


def product(m, x):
    outputs = m.between(1, 20)
    if m.chance(0.5):
        x = m.node("Flatten", x, axis=m.choose(1, 1, any_axis(m, x)))
        transposed, inputs = m.between(0, 1), m.shape(x)[1]
        weights = m.weights([outputs, inputs] if transposed else [inputs, outputs], inputs)
        return m.node("Gemm", x, weights, m.weights([outputs]), transB=transposed, alpha=m.choose(1.0, 0.5), beta=2.0)
    shape = m.shape(x)
    if len(shape) > 1 and m.chance(0.3):
        return m.node("MatMul", m.weights([outputs, shape[-2]], shape[-2]), x)
    inputs = shape[-1] if shape else 1
    return m.node("MatMul", x, m.weights(shape[:-2] * m.between(0, 1) + [inputs, outputs], inputs))


def normalize(m, x):
    size = m.shape(x)[1:2]
    return m.node("BatchNormalization", x, m.weights(size), m.weights(size), m.weights(size), m.positive(size))


def broadcastable(m, shape):
    return [m.choose(1, size) for size in shape][m.between(0, len(shape)) :]


def activation(m, x):
    kind = m.choose("Relu", "Relu", "Clip", "LeakyRelu", "PRelu", "Abs", "HardSigmoid", "Identity", "smooth")
    if kind == "Clip":
        return m.node(kind, x, m.constant(m.choose(0, -1)), m.constant(m.choose(0.5, 6)))
    if kind == "LeakyRelu":
        return m.node(kind, x, alpha=m.choose(0.01, 0.1, 1.5))
    if kind == "PRelu":
        return m.node(kind, x, m.weights(broadcastable(m, m.shape(x)), 4))
    if kind == "smooth":
        y = m.node(m.choose("Sigmoid", "Sigmoid", "Tanh", "HardSwish", "Mish", "Gelu", "Elu", "Softplus"), x)
        return m.node("Mul", x, y) if m.chance(0.3) else y
    return m.node(kind, x)


def arithmetic(m, x):
    shape = m.shape(x)
    if m.chance(0.1):
        return m.node("Div", x, m.positive(broadcastable(m, shape)))
    kind = m.choose("constant", "constant", "earlier", "earlier", "reduced", "input")
    if kind == "constant":
        other = m.weights(broadcastable(m, shape))
    elif kind == "earlier":
        other = m.choose(*[name for name in m.values if m.shape(name) == shape])
    else:
        other = reduce(m, x, keepdims=1) if kind == "reduced" else m.input(broadcastable(m, shape) or [1])
    return m.node(m.choose("Add", "Sub", "Mul", "Min", "Max", "Sum"), *m.choose((x, other), (other, x)))


def reduce(m, x, keepdims=None):
    axes = sorted({any_axis(m, x) % len(m.shape(x)) for _ in range(m.between(1, 2))})
    return m.reduction(m.choose("ReduceMean", "ReduceMean", "ReduceMax"), x, axes, keepdims or m.between(0, 1))


def resize(m, x):
    axes, shape = spatial_axes(m, x), m.shape(x)
    attributes = {
        "mode": m.choose("nearest", "linear"),
        "coordinate_transformation_mode": m.choose("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"),
        "nearest_mode": m.choose("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
    }
    nothing = m.constant([]) if m.opset < 13 else ""
    # Runtimes disagree on aligning corners where a scale gives a fractional size.
    if m.chance(0.5) and attributes["coordinate_transformation_mode"] != "align_corners":
        scales = [1, 1] + [m.choose(0.5, 1.5, 2, 2, 3) for _ in range(axes)]
        return m.node("Resize", x, nothing, m.constant(scales), **attributes)
    return m.node("Resize", x, nothing, nothing, m.integers(shape[:2] + m.several(axes, 1, 16)), **attributes)


def pad(m, x):
    mode = m.choose("constant", "constant", "edge", "reflect")
    pads = [min(m.choose(0, 0, 1, 2), size - 1 if mode == "reflect" else 2) for size in m.shape(x) * 2]
    return m.node("Pad", x, m.integers(pads), m.constant(m.choose(0, 0, -1.5)), mode=mode)


def select(m, x):
    axis = any_axis(m, x)
    size = m.shape(x)[axis]
    kind = m.choose("Slice", "Gather", "Split")
    if kind == "Gather":
        return m.node(kind, x, m.integers(m.several(m.between(1, 8), -size, size - 1)), axis=axis)
    if kind == "Slice":
        step = m.choose(1, 1, 2, 3, -1)
        first, last = sorted(m.several(2, -1 if step < 0 else 0, size), reverse=step < 0)
        return m.node(kind, x, *(m.integers([value]) for value in (first, last, axis, step)))
    first = m.between(1, size)
    if m.opset < 13:
        return m.node(kind, x, results=2, axis=axis, split=[first, size - first])
    return m.node(kind, x, m.integers([first, size - first]), results=2, axis=axis)


def concat(m, x):
    axis = m.choose(1, any_axis(m, x)) % len(m.shape(x))

    def others(name):
        return len(m.shape(name)), m.shape(name)[:axis], m.shape(name)[axis + 1 :]

    partners = [name for name in m.values if others(name) == others(x)]
    return m.node("Concat", *[m.choose(*partners) for _ in range(m.between(1, 2))], x, axis=axis)


def rearrange(m, x):
    shape = m.shape(x)
    kind = m.choose("Transpose", "Reshape", "shuffle", "DepthToSpace", "SpaceToDepth")
    if kind == "Transpose":
        return m.node(kind, x, perm=m.random.permutation(len(shape)).tolist() or None)
    if kind == "Reshape":
        first = math.gcd(math.prod(shape), m.between(1, 24))
        return m.node(kind, x, m.integers([1, first, math.gcd(math.prod(shape) // first, m.between(1, 12)), -1]))
    spatial_axes(m, x)
    if kind == "shuffle":
        split = m.node("Reshape", x, m.integers([shape[0], m.between(2, 3), -1, math.prod(shape[2:])]))
        return m.node("Reshape", m.node("Transpose", split, perm=[0, 2, 1, 3]), m.integers(shape))
    return m.node(kind, x, blocksize=m.between(2, 3), mode=m.choose("DCR", "CRD") if kind == "DepthToSpace" else None)


KINDS = [conv, conv, conv, residual, pool, pool, product, normalize, activation, activation, arithmetic, arithmetic]
KINDS += [reduce, resize, pad, select, concat, rearrange, rearrange]


def generate(m, kinds, nodes):
    """Grows the model by that many kinds of node, and chooses its outputs."""
    batch = m.choose(1, 1, 1, 2, 3)
    x = m.input([batch, m.between(1, 12), *m.several(m.choose(1, 2, 2, 2), 1, 12)])
    for _ in range(nodes):
        for _attempt in range(20):
            try:
                x = m.choose(*kinds)(m, x if m.chance(0.85) else m.choose(*m.values))
                break
            except Rejected:
                continue
    m.outputs = list(dict.fromkeys([x] + [m.choose(*m.values) for _ in range(m.choose(0, 0, 1, 2))]))
