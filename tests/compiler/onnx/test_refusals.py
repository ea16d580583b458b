"""A refusal names the node, the value at fault and what would work."""

import resource
from pathlib import Path

import numpy as np
import onnx
import pytest
from models import PROBE, Model, assert_refused, probe
from onnx import TensorProto, helper

ONES = np.ones((2, 2, 3, 3), np.float32)
FAULTS = {
    "unknown attribute": (lambda m, x: m.Relu(x, leak=0.1), ["'relu0' (Relu)", "'leak'"]),
    "attribute of another kind": (lambda m, x: m.LeakyRelu(x, alpha="big"), ["'alpha'", "kind"]),
    "unknown choice": (lambda m, x: m.Pad(x, [0] * 8, mode="mirror"), ["'mirror'", "reflect"]),
    "surplus input": (lambda m, x: m.Relu(x, x), ["input 1"]),
    "missing input": (lambda m, x: m.Add(x), ["input 1", "missing"]),
    "undefined tensor": (lambda m, x: m.Add(x, "ghost"), ["'ghost'"]),
    "broadcast": (lambda m, x: m.Add(x, m.floats(7)), ["Add", "6 and 7"]),
    "mixed types": (lambda m, x: m.Add(x, [1]), ["float32 and int64"]),
    "channels": (lambda m, x: m.Conv(x, m.floats(4, 3, 1, 1)), ["[4,3,1,1]", "2 channels"]),
    "kernel_shape": (lambda m, x: m.Conv(x, ONES, kernel_shape=[5, 5]), ["[5,5]", "[2,2,3,3]"]),
    "zero stride": (lambda m, x: m.Conv(x, ONES, strides=[0, 1]), ["'strides' holds 0"]),
    "two paddings": (lambda m, x: m.Conv(x, ONES, pads=[2] * 4, auto_pad="VALID"), ["'pads'", "'auto_pad'"]),
    "large kernel": (lambda m, x: m.MaxPool(x, kernel_shape=[9, 9]), ["spans 9", "size 6"]),
    "surplus output": (lambda m, x: m.Relu(x, outputs=2), ["output 1"]),
    "einsum rank": (lambda m, x: m.Einsum(x, equation="ab->a"), ["'ab'", "[1,2,6,6]"]),
    "einsum result": (lambda m, x: m.Einsum(x, equation="...a->z"), ["'z'", "operand"]),
    "einsum sizes": (lambda m, x: m.Einsum(x, equation="abbc"), ["2 and 6"]),
    "grid": (lambda m, x: m.GridSample(x, x), ["grid [1,2,6,6]", "coordinate"]),
    "frames": (lambda m, x: m.STFT(m.Flatten(x), 4, None, 80), ["80 samples", "[1,72,1]"]),
    "scatter": (lambda m, x: m.ScatterElements(x, [0], [1.0]), ["rank 4"]),
    "stored indices": (
        lambda m, x: m.MaxUnpool(x, np.zeros((1, 2, 6, 6), int), [1, 2, 13, 13], kernel_shape=[2, 2], strides=[2, 2]),
        ["[1,2,12,12]", "MaxPool"],
    ),
    "bits of floats": (lambda m, x: m.BitwiseAnd(x, x), ["integers", "float32"]),
    "rounding": (lambda m, x: m.Quant(x, 1.0, 0.0, 4.0, rounding_mode="ODD", domain="qonnx"), ["'odd'", "HALF_UP"]),
    "reshape": (lambda m, x: m.Reshape(x, [5, -1]), ["72 elements", "[5,-1]"]),
    "computed shape": (lambda m, x: m.Conv(m.Reshape(x, m.Shape(m.NonZero(x))), ONES), ["'reshape2'", "[4,-1]"]),
    "computed axes": (lambda m, x: m.ReduceSum(x, m.ArgMax(x)), ["'axes'", "constant"]),
    "axis": (lambda m, x: m.Softmax(x, axis=4), ["axis 4", "rank 4"]),
    "index": (lambda m, x: m.Gather(x, [2], axis=1), ["index 2", "size 2"]),
    "split": (lambda m, x: m.Split(x, [1, 2], axis=2, outputs=2), ["[1,2]", "6"]),
    "training": (lambda m, x: m.Dropout(x, 0.5, True), ["evaluation mode"]),
    "own statistics": (
        lambda m, x: m.BatchNormalization(x, *[m.floats(2)] * 4, training_mode=1),
        ["evaluation mode"],
    ),
    "string": (lambda m, x: m.Cast(x, to=TensorProto.STRING), ["string", "float32"]),
    "division by zero": (lambda m, x: m.Div(m.Shape(x), 0), ["zero"]),
    "no branches": (lambda m, x: m.If(m.Less(x, x)), ["'then_branch'"]),
    "large tensor": (lambda m, x: m.Tile(x, [1, 1, 1 << 20, 1 << 20]), ["limit"]),
    "large constant": (lambda m, x: m.ConstantOfShape([1 << 15, 1 << 15]), ["limit", "1024 MiB"]),
    "large table": (lambda m, x: m.MaxPool(x, kernel_shape=[1 << 20, 1], pads=[1 << 20, 0] * 2), ["limit"]),
    "long folding": (lambda m, x: m.MatMul(*[m.ConstantOfShape([4096, 4096])] * 2), ["limit", "steps"]),
}


def within_two_gigabytes():
    """A sanitized build reserves far more address space than it uses."""
    if b"libasan" in Path(PROBE).read_bytes():
        return None
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


def relu_model():
    m = Model()
    return m, m.Relu(m.Add(m.input(1, 4, 4, name="image", declared=["n", "height", 4]), m.floats(4)))


@pytest.mark.parametrize("fault", FAULTS)
def test_faulty_node(fault):
    build, phrases = FAULTS[fault]
    m = Model()
    assert_refused(m.save(build(m, m.input(1, 2, 6, 6))), "node '", *phrases, preexec_fn=within_two_gigabytes())


def test_every_fault_is_told_at_once_and_the_cut_works():
    m = Model()
    x = m.input(4)
    early, sound = m.MatMul(x, m.floats(4, 4)), m.Tanh(x)
    late = m.Quux(m.Add(m.Frobnicate(m.Frobnicate(early)), m.Sigmoid(x)))
    path = m.save([late, m.Softmax(early, axis=3), sound])
    message = assert_refused(path, "Frobnicate, at node 'frobnicate2' and 1 more", "Quux", "axis 3")
    cut = message.split("-o ")[1].strip()
    assert cut == "matmul0,sigmoid4,tanh1"
    assert "output sigmoid4" in probe(path, "", cut)


@pytest.mark.parametrize(
    ("shapes", "outputs", "phrases"),
    [
        ("", "", ["'image'", "-i 'image [1,height,4]'"]),
        ("imag [1,4]", "", ["'imag'", "'image'"]),
        ("[1,4,5]", "", ["size 5", "axis 2"]),
        ("image [1,4,4,4]", "", ["4 sizes"]),
        ("image 1,4", "", ["brackets"]),
        ("[1,-4]", "", ["'-4'", "positive"]),
        ("[1], [2]", "", ["two shapes"]),
        ("[1,1000000000]", "", ["limit", "dram0_depth"]),
        ("[1,4]", "Identity:0", ["'Identity:0'", "'relu1'"]),
        ("[1,4]", "ad0", ["did you mean 'add0'"]),
        ("[1,4]", "add0,add0:0", ["twice"]),
    ],
)
def test_faulty_options(shapes, outputs, phrases):
    m, y = relu_model()
    assert_refused(m.save(y), *phrases, shapes=shapes, outputs=outputs)


@pytest.mark.parametrize(
    ("name", "contents", "phrase"),
    [
        ("m.onnx", b"", "empty"),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        ("m.onnx", b"\n<!DOCTYPE html>", "web page"),
        ("m.onnx", b"PK\x03\x04 archive/data.pkl", "torch.onnx.export"),
        ("m.onnx", b"\x1f\x8b\x08", "unpack"),
        ("my net.tflite", b"\x1c\0\0\0TFL3", "tf2onnx.convert --tflite 'my net.tflite' --output 'my net.onnx'"),
        ("m.h5", b"\x89HDF\r\n", "tf2onnx.convert --keras m.h5 --output m.onnx"),
        ("m.onnx", b"\n\x29\n\x01x\x12\x0bPlaceholder*\x07\n\x05dtype", "cut short"),
        ("m.onnx", b"\x89HDF\r\n", "--keras m.onnx --output m.converted.onnx"),
        ("m.pbtxt", b"node {", "as_text=False"),
        ("saved_model.pb", b"\x08\x01\x12\x00", "--saved-model"),
    ],
)
def test_other_files(name, contents, phrase):
    Path(name).write_bytes(contents)
    assert_refused(name, phrase)


def test_a_file_cut_short_anywhere():
    m = Model()
    proto = m.proto(m.Add(m.input(2), m.floats(2)))
    del proto.opset_import[1:]
    whole = proto.SerializeToString()
    for length in range(1, len(whole)):
        Path("cut.onnx").write_bytes(whole[:length])
        assert_refused("cut.onnx", "cut.onnx", "cut short")


def test_missing_file_and_folder():
    assert_refused("absent.onnx", "absent.onnx", "No such file")
    assert_refused(".", "folder")


@pytest.mark.parametrize(
    ("keys", "phrase"),
    [
        ({"location": "../outside.bin"}, "outside the model's folder"),
        ({"location": "link.bin"}, "outside the model's folder"),
        ({"location": "{here}/outside.bin"}, "outside the model's folder"),
        ({"location": "absent.bin"}, "missing"),
        ({"location": "inside.bin", "offset": "4"}, "has only 16"),
        ({"location": "inside.bin", "offset": "-4"}, "offset -4"),
        ({"location": "inside.bin", "length": "12"}, "16 bytes"),
    ],
)
def test_external_weights(keys, phrase):
    Path("folder").mkdir()
    for name in ("outside.bin", "folder/inside.bin"):
        Path(name).write_bytes(bytes(16))
    Path("folder/link.bin").symlink_to("../outside.bin")
    m, y = relu_model()
    m.initializers[0].ClearField("raw_data")
    m.initializers[0].data_location = TensorProto.EXTERNAL
    for key, value in keys.items():
        m.initializers[0].external_data.add(key=key, value=value.format(here=Path.cwd()))
    Path(m.save(y)).rename("folder/model.onnx")
    assert_refused("folder/model.onnx", "'c0'", phrase, shapes="[1,4]")


def test_weights_that_do_not_fill_their_shape():
    m, y = relu_model()
    m.initializers[0].dims[0] = 1 << 30
    assert_refused(m.save(y), "'c0'", "16 bytes", shapes="[1,4]", preexec_fn=within_two_gigabytes())


def test_cycle_and_double_definition():
    m = Model()
    y = m.Relu(m.Add(m.input(2), "relu1"))
    assert_refused(m.save(y), "cycle", "'add0'", "'relu1'")
    m.nodes[0].output[0] = "x0"
    assert_refused(m.save(y), "'x0' is defined twice")


def test_opset_from_the_future():
    m = Model(99)
    assert_refused(m.save(m.Relu(m.input(2))), "opset 99", "from 7 to")


@pytest.mark.parametrize(("depth", "phrase"), [(22, "500000 nodes"), (None, "nesting")])
def test_functions_that_multiply_or_never_end(depth, phrase):
    m = Model()
    for level in range(depth or 1):
        callee, domain = ("Identity", "") if level + 1 == depth else (f"F{level + 1 if depth else 0}", "local")
        body = [helper.make_node(callee, a, b, domain=domain) for a, b in ("ab", "bc")]
        m.functions.append(helper.make_function("local", f"F{level}", ["a"], ["c"], body, []))
    assert_refused(m.save(m.F0(m.input(2), domain="local")), "limit", phrase, preexec_fn=within_two_gigabytes())


def test_too_many_nodes():
    m, y = relu_model()
    proto = m.proto(y)
    proto.graph.MergeFromString(b"\n\0" * 500_000)
    onnx.save(proto, "model.onnx")
    assert_refused("model.onnx", "500002 nodes", "500000", preexec_fn=within_two_gigabytes())


def test_antialiasing_by_a_scale_that_keeps_one_size():
    m = Model(19)
    y = m.Resize(m.input(1, 1, 6, 6), None, [1.0, 1.0, 1.1, 0.5], mode="linear", antialias=1)
    assert_refused(m.save(y), "'antialias'", "axis 2", "make it 1")
