"""`export-c`: a C program built from what it writes runs on the simulated board, whose core is the RTL."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

APPLICATION = Path(__file__).with_name("bare_metal_application.c")


@pytest.fixture
def application(systola, root):
    """Builds the program for a .tmodel, and gives a function that runs it."""

    def build(tmodel):
        systola("export-c", "-m", tmodel, "-t", "c", "--name", "net")
        board = Path(os.environ.get("SYSTOLA_BOARD_LIBRARY", root / "build/tests/python/libboard_library.so"))
        flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-Ic", *os.environ.get("SYSTOLA_C_FLAGS", "").split()]
        sources = [APPLICATION, *Path("c").glob("*.c")]
        subprocess.run(["cc", *flags, *sources, board, "-lm", "-o", "application"], check=True)

        def run(preset, inputs):
            result = subprocess.run(["./application", preset], input=inputs.tobytes(), capture_output=True, check=False)
            return np.frombuffer(result.stdout, np.float32), result.stderr.decode()

        return run

    return build


def random_array(*shape):
    return np.random.default_rng(1).standard_normal(shape, np.float32)


def emulated(systola, tmodel, inputs):
    np.save("x.npy", inputs)
    systola("emulate", "-m", tmodel, "-i", "x.npy", "-o", "y.npy")
    return np.load("y.npy").ravel()


def test_gives_the_emulators_bits_with_scales_and_a_packed_input(systola, application, fashion):
    pictures = np.abs(random_array(2, 1, 28, 28)) / 4
    np.save("samples.npy", pictures)
    tmodel = systola.compile(fashion, "-o", "logits", "--calibration", "samples.npy", arch="pynqz1_ext")
    run = application(tmodel)
    source = Path("c/net.c").read_text()
    assert "SYSTOLA_STEP_GATHER" in source and "net_scales" in source
    np.testing.assert_array_equal(run("pynqz1_ext", pictures)[0], emulated(systola, tmodel, pictures))
    assert "another architecture" in run("pynqz1", pictures)[1]
    assert "NaN" in run("pynqz1_ext", pictures * np.nan)[1]


@pytest.mark.parametrize("precision", [8, 16])
def test_gives_an_8_bit_core_a_pictures_bytes_as_they_are(systola, application, save_model, root, precision):
    nodes = [
        helper.make_node("Cast", ["x"], ["a"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Conv", ["a", "w"], ["y"]),
    ]
    model = onnx.load(save_model(nodes, {"x": [1, 3, 10, 10]}, ["y"], {"w": random_array(11, 3, 3, 3)}))
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    onnx.save(model, "model.onnx")
    small = {"array_size": 8, "local_depth": 4096, "accumulator_depth": 64, "dram_ports": 1}
    Path("small.tarch").write_text(json.dumps(json.loads((root / "arch/pynqz1_int8.tarch").read_text()) | small))
    pictures = np.random.default_rng(1).integers(0, 256, (2, 3, 10, 10), np.uint8)
    np.save("samples.npy", pictures)
    tmodel = systola.compile("model.onnx", "--calibration", "samples.npy", "--precision", precision, arch="small.tarch")

    (program,) = (step for step in json.loads(tmodel.with_suffix(".tmeta").read_text())["steps"] if "inputs" in step)
    (port,) = program["inputs"]
    assert set(port["scales"]) <= {1} and set(port["zero_points"]) == {-128}
    run = application(tmodel)
    assert "SYSTOLA_STEP_HOST" not in Path("c/net.c").read_text()
    np.testing.assert_array_equal(
        run("small.tarch", pictures.astype(np.float32))[0], emulated(systola, tmodel, pictures)
    )


def test_calls_back_for_host_steps_and_keeps_names_as_text(systola, application, save_model):
    name = 'y"??/\n*/ é\\'
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["a"]),
        helper.make_node("Softmax", ["a"], ["b"]),
        helper.make_node("Mul", ["b", "factors"], [name]),
    ]
    constants = {"w": random_array(20, 11) / 4, "factors": random_array(11)}
    tmodel = systola.compile(save_model(nodes, {"x": [1, 20]}, [name], constants))
    x = random_array(3, 20)
    np.testing.assert_allclose(application(tmodel)("pynqz1", x)[0], emulated(systola, tmodel, x), rtol=1e-5)
    assert "= Softmax(" in Path("c/net.h").read_text()


def test_runs_programs_on_both_sides_of_a_host_step(systola, application, save_model):
    nodes = [
        helper.make_node("MatMul", ["x", "v"], ["a"]),
        helper.make_node("Softmax", ["a"], ["b"]),
        helper.make_node("MatMul", ["b", "w"], ["y"]),
    ]
    constants = {"v": random_array(20, 11) / 4, "w": random_array(11, 9)}
    tmodel = systola.compile(save_model(nodes, {"x": [1, 20]}, ["y"], constants))
    x = random_array(3, 20)
    np.testing.assert_array_equal(application(tmodel)("pynqz1", x)[0], emulated(systola, tmodel, x))
    assert Path("c/net.c").read_text().count("SYSTOLA_STEP_PROGRAM") == 2


def test_runs_raw_vectors_without_a_tmeta(application, relu):
    tmodel = relu([2, 8])
    tmodel.with_suffix(".tmeta").unlink()
    x = np.arange(-8, 8, dtype=np.float32)
    np.testing.assert_array_equal(application(tmodel)("pynqz1", x)[0], np.maximum(x, 0))


def test_names_the_model_and_refuses_what_c_or_a_board_cannot_take(systola, relu, root):
    tmodel = relu([1, 8])
    systola("export-c", "-m", tmodel, "-t", "c")
    wanted = {path.name for path in (root / "runtime/driver").iterdir()} | {f"{tmodel.stem}.c", f"{tmodel.stem}.h"}
    assert {path.name for path in Path("c").iterdir()} == wanted
    for name, remedy in (("8 bit", "model_8_bit"), ("systola_dma", "model_systola_dma"), ("../up", "model____up")):
        assert remedy in systola.refuses("export-c", "-m", tmodel, "--name", name, status=2)

    arch = json.loads((root / "arch/pynqz1.tarch").read_text()) | {"data_type": "FLOAT32"}
    Path("float.tarch").write_text(json.dumps(arch))
    floats = systola.compile("model.onnx", arch="float.tarch")
    assert "FLOAT32" in systola.refuses("export-c", "-m", floats, "-t", "none")
    assert not Path("none").exists()
