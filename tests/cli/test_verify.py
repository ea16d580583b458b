"""verify, and compile --calibration, as a user meets them."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

MISMATCH = 3


@pytest.fixture
def lopsided(save_model):
    """Hidden values in the thousands, then weights far below the grid. Saves inputs and their classes."""
    random = np.random.default_rng(5)
    weights = {
        "w1": random.normal(0, 30, (12, 20)).astype(np.float32),
        "w2": random.normal(0, 5e-4, (20, 6)).astype(np.float32),
    }
    inputs = random.normal(0, 10, (40, 12)).astype(np.float32)
    np.save("x.npy", inputs[:24])
    np.save("others.npy", inputs[24:])
    np.save(
        "classes.npy",
        (np.maximum(inputs[:24] @ weights["w1"], 0) @ weights["w2"]).argmax(1),
    )
    nodes = [
        helper.make_node("MatMul", ["x", "w1"], ["sums"], name="loud"),
        helper.make_node("Relu", ["sums"], ["hidden"]),
        helper.make_node("MatMul", ["hidden", "w2"], ["logits"], name="faint"),
        helper.make_node("Softmax", ["logits"], ["y"]),
    ]
    return save_model(nodes, {"x": [1, 12]}, ["y"], weights)


def test_names_the_first_layer_to_saturate_and_the_remedy(systola, lopsided):
    result = systola("verify", "-a", "pynqz1", "-m", lopsided, "-i", "x.npy", status=MISMATCH)
    assert 'First at fault: "loud"' in result.stdout
    assert "saturate" in result.stdout.split("First at fault")[1]
    assert "Remedy: compile with --calibration" in result.stdout
    assert "the worst 8 of 24 runs" in result.stdout


@pytest.mark.parametrize("arch", ["pynqz1", "pynqz1_ext"])
def test_calibration_on_other_inputs_keeps_every_class(systola, lopsided, arch):
    options = ["-i", "x.npy", "--calibration", "others.npy", "--labels", "classes.npy"]
    result = systola("verify", "-a", arch, "-m", lopsided, *options)
    assert "float model: 100.00% (24 of 24)" in result.stdout
    assert "compiled model: 100.00% (24 of 24)" in result.stdout
    assert result.stderr == ""


def test_blames_the_samples_for_inputs_far_beyond_them(systola, lopsided):
    np.save("quiet.npy", np.load("others.npy") / 10)
    options = ["-i", "x.npy", "--calibration", "quiet.npy"]
    result = systola("verify", "-a", "pynqz1_ext", "-m", lopsided, *options, status=MISMATCH)
    assert 'First at fault: "x' in result.stdout
    assert "beyond the calibration samples" in result.stdout


@pytest.mark.parametrize(
    ("arch", "data_type", "remedy"),
    [
        ("pynqz1", "FP16BP8", "use an extended architecture"),
        ("pynqz1", "FP32BP16", "rescale the model's"),
        ("pynqz1_ext", "FP16BP8", "use a wider data_type: FP18BP10"),
        ("pynqz1_ext", "FP18BP10", "use FP32BP16"),
    ],
)
def test_past_the_tolerance_the_remedy_is_finer_hardware(systola, lopsided, root, arch, data_type, remedy):
    preset = json.loads((root / f"arch/{arch}.tarch").read_text())
    Path("mine.tarch").write_text(json.dumps(preset | {"data_type": data_type}))
    options = ["-i", "x.npy", "--calibration", "x.npy", "--tolerance", "1e-9"]
    assert (
        f"Remedy: {remedy}" in systola("verify", "-a", "mine.tarch", "-m", lopsided, *options, status=MISMATCH).stdout
    )


def test_blames_the_layer_whose_small_error_a_host_step_magnifies(systola, save_model):
    """The first layer's own error is far larger, but Round takes it away."""
    random = np.random.default_rng(1)
    weights = {"w1": np.eye(6, dtype=np.float32), "w2": random.uniform(4, 5, (6, 8)).astype(np.float32)}
    np.save("x.npy", np.float32(random.integers(2, 5, (4, 6)) + random.uniform(-0.3, 0.3, (4, 6))))
    nodes = [
        helper.make_node("MatMul", ["x", "w1"], ["rough"], name="harmless"),
        helper.make_node("Round", ["rough"], ["whole"]),
        helper.make_node("MatMul", ["whole", "w2"], ["angles"], name="steep"),
        helper.make_node("Sin", ["angles"], ["y"]),
    ]
    model = save_model(nodes, {"x": [1, 6]}, ["y"], weights)
    result = systola("verify", "-a", "pynqz1_ext", "-m", model, "-i", "x.npy", "--tolerance", "1e-4", status=MISMATCH)
    errors = {name: float(error) for name, error in re.findall(r"^(\w+) +MatMul +([\d.]+)%", result.stdout, re.M)}
    assert errors["harmless"] > 5 * errors["steep"]
    assert re.search('First at fault: "steep".*the host\'s Sin, magnify', result.stdout)


def test_judges_scores_apart_from_the_boxes_beside_them(systola, save_model):
    random = np.random.default_rng(2)
    weights = {"w1": random.normal(0, 10, (6, 4)), "w2": random.normal(0, 0.004, (6, 4))}
    np.save("x.npy", np.float32(random.normal(0, 1, (8, 6))))
    nodes = [
        helper.make_node("MatMul", ["x", "w1"], ["boxes"], name="loud"),
        helper.make_node("MatMul", ["x", "w2"], ["scores"], name="faint"),
        helper.make_node("Concat", ["boxes", "scores"], ["y"], axis=0),
    ]
    model = save_model(nodes, {"x": [1, 6]}, ["y"], {name: np.float32(value) for name, value in weights.items()})
    result = systola("verify", "-a", "pynqz1", "-m", model, "-i", "x.npy", "--host-ops", "false", status=MISMATCH)
    parts = {name: float(error) for name, error in re.findall(r"^  from (\w+) +([\d.]+)%", result.stdout, re.M)}
    assert parts["boxes"] < 0.2
    assert parts["scores"] > 2
    assert 'First at fault: "faint"' in result.stdout


def test_an_output_whose_size_depends_on_the_data(systola, save_model):
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["sums"], name="coarse"),
        helper.make_node("NonZero", ["sums"], ["places"]),
        helper.make_node("Cast", ["places"], ["y"], to=onnx.TensorProto.FLOAT),
    ]
    model = save_model(nodes, {"x": [1, 3]}, ["y"], {"w": np.diag(np.float32([1, 1, 1 / 64]))})
    command = ["verify", "-a", "pynqz1", "-m", model, "-i", "x.npy"]
    np.save("x.npy", np.float32([[1, 0, 1], [0, 1, 0]]))
    assert "within the tolerance" in systola(*command).stdout
    assert "depends on the data" in systola.refuses(*command, "--top", "1")
    np.save("x.npy", np.float32([[1, 0, 1 / 64]]))
    assert 'First at fault: "coarse"' in systola(*command, status=MISMATCH).stdout


@pytest.mark.parametrize("arch", ["pynqz1", "pynqz1_ext"])
def test_bytes_need_no_samples(systola, save_model, arch):
    random = np.random.default_rng(3)
    nodes = [
        helper.make_node("Cast", ["x"], ["pixels"], to=onnx.TensorProto.FLOAT),
        helper.make_node("MatMul", ["pixels", "w"], ["y"]),
    ]
    constants = {"w": random.normal(0, 0.05, (12, 5)).astype(np.float32)}
    model = onnx.load(path := save_model(nodes, {"x": [1, 12]}, ["y"], constants))
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    onnx.save(model, path)
    np.save("x.npy", random.integers(0, 256, (6, 12), np.uint8))
    result = systola("verify", "-a", arch, "-m", path, "-i", "x.npy", "--tolerance", "0.01")
    assert re.search(r"^pixels +input +0.00% +25\d +256 +0 ", result.stdout, re.M)


def test_follows_inputs_that_are_scaled_as_the_graph_standardises_them(systola, save_model):
    random = np.random.default_rng(4)
    deviation = np.float32([900, 0.002, 1])
    constants = {"mean": 2 * deviation, "deviation": deviation, "w": np.float32(random.normal(0, 1, (3, 4)))}
    nodes = [
        helper.make_node("Sub", ["x", "mean"], ["centred"]),
        helper.make_node("Div", ["centred", "deviation"], ["standard"]),
        helper.make_node("MatMul", ["standard", "w"], ["y"], name="last"),
    ]
    np.save("x.npy", np.float32(random.normal(2, 1, (6, 3)) * deviation))
    result = systola(
        "verify", "-a", "pynqz1_ext", "-m", save_model(nodes, {"x": [1, 3]}, ["y"], constants), "-i", "x.npy"
    )
    assert re.search(r"^last +MatMul +0\.\d+% +\d\.\d+ ", result.stdout, re.M)


def test_refuses_labels_that_do_not_fit(systola, lopsided):
    command = [
        "verify",
        "-a",
        "pynqz1",
        "-m",
        lopsided,
        "-i",
        "x.npy",
        "--labels",
        "wrong.npy",
    ]
    np.save("wrong.npy", np.zeros(23, np.int64))
    assert "23 labels" in systola.refuses(*command)
    np.save("wrong.npy", np.full(24, 6))
    assert "from 0 to 5" in systola.refuses(*command)
    Path("names.txt").write_text("background\na\nb\nc\nd\ne\nf\n")
    assert "7 labels" in systola.refuses(*command[:-1], "names.txt")


def test_warns_that_arrays_get_no_image_options(systola, lopsided):
    options = ["-i", "x.npy", "--calibration", "others.npy", "--image-mean", "3"]
    assert "--image" in systola("verify", "-a", "pynqz1", "-m", lopsided, *options).stderr


def test_refuses_labels_for_a_single_score(systola, save_model):
    np.save("x.npy", np.ones((2, 1), np.float32))
    np.save("classes.npy", np.int64([1, 1]))
    model = save_model([helper.make_node("Sigmoid", ["x"], ["y"])], {"x": [1, 1]}, ["y"])
    assert "one score" in systola.refuses(
        "verify", "-a", "pynqz1", "-m", model, "-i", "x.npy", "--labels", "classes.npy"
    )


def test_takes_pictures_and_class_names(systola, fashion, root):
    options = ["-i", root / "demo/images", "--labels", root / "demo/labels.txt"]
    result = systola("verify", "-a", "pynqz1_ext", "-m", fashion, *options)
    in_floats, compiled = result.stdout.split("Layers, on")[0].split("Compiled model:")
    names = (root / "demo/labels.txt").read_text().split()
    classes = [[word for word in text.split() if word in names] for text in (in_floats, compiled)]
    assert classes[0] == classes[1] != []


def test_a_model_with_nothing_on_the_array_has_no_layers(systola, save_model):
    np.save("x.npy", np.ones((1, 4), np.float32))
    model = save_model([helper.make_node("Softmax", ["x"], ["y"])], {"x": [1, 4]}, ["y"])
    result = systola("verify", "-a", "pynqz1", "-m", model, "-i", "x.npy")
    assert "Layers" not in result.stdout
    assert "within the tolerance" in result.stdout


@pytest.mark.parametrize("arch", ["pynqz1", "pynqz1_ext"])
def test_a_calibrated_model_runs_twice_its_samples_without_a_warning(systola, lopsided, arch):
    np.save("twice.npy", 2 * np.load("others.npy"))
    tmodel = systola.compile(lopsided, "--calibration", "others.npy", arch=arch)
    assert systola("emulate", "-m", tmodel, "-i", "twice.npy", "-o", "y.npy").stderr == ""


def test_idle_lanes_do_not_saturate_in_a_curve(systola, save_model):
    random = np.random.default_rng(6)
    np.save("x.npy", np.float32(random.normal(0, 3, (16, 6))))
    nodes = [helper.make_node("MatMul", ["x", "w"], ["sums"]), helper.make_node("Tanh", ["sums"], ["y"])]
    model = save_model(nodes, {"x": [16, 6]}, ["y"], {"w": np.float32(random.normal(0, 1, (6, 9)))})
    tmodel = systola.compile(model, "--calibration", "x.npy")
    assert systola("emulate", "-m", tmodel, "-i", "x.npy", "-o", "y.npy").stderr == ""


def layer_rows(printed):
    """The cells of each row of the table of layers, by the layer's name."""
    table = printed.split("Layers, on")[1].split("\n\n")[0].splitlines()[2:]
    return {cells[0]: cells[1:] for cells in map(str.split, table)}


@pytest.mark.parametrize(("bits", "least", "most"), [("8", 0.1, 5), ("16", 0, 0.1)])
def test_compares_each_layer_of_the_8_bit_core(systola, lopsided, bits, least, most):
    options = ["-i", "x.npy", "--calibration", "x.npy", "--precision", bits, "--tolerance", "0.5"]
    rows = layer_rows(systola("verify", "-a", "pynqz1_int8", "-m", lopsided, *options).stdout)
    assert rows["loud"][-1] == bits
    for layer in ("loud", "faint"):
        assert least <= float(rows[layer][1].rstrip("%")) < most


def test_on_the_8_bit_core_the_remedy_is_more_bits_or_more_samples(systola, lopsided):
    def verify(samples, bits, status):
        options = ["-i", "x.npy", "--calibration", samples, "--precision", bits, "--tolerance", "0.003"]
        return systola("verify", "-a", "pynqz1_int8", "-m", lopsided, *options, status=status).stdout

    printed = verify("x.npy", "8", MISMATCH)
    assert "rounding in 8 bits" in printed
    assert "Remedy: use --precision auto, or 16" in printed
    verify("x.npy", "16", 0)
    options = ["-i", "x.npy", "--calibration", "x.npy", "--max-error", "1e-6", "--host-ops", "false"]
    printed = systola("verify", "-a", "pynqz1_int8", "-m", lopsided, *options, status=MISMATCH).stdout
    assert "--precision 16" not in printed  # every tensor has 16 bits already
    np.save("quiet.npy", np.load("x.npy") / 100)
    printed = verify("quiet.npy", "16", MISMATCH)
    assert 'First at fault: "x' in printed
    assert "beyond the calibration samples" in printed
