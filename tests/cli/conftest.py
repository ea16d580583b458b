"""Fixtures that drive the program as a user does, in a folder with a space and an accent in its name."""

import os
import subprocess
from pathlib import Path

import onnx
import pytest
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]


class Systola:
    def __init__(self, program):
        self.program = program

    def __call__(self, *arguments, status=0, **options):
        command = [self.program, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def refuses(self, *arguments, status=1, **options):
        """Gives the message."""
        return self(*arguments, status=status, **options).stderr

    def compile(self, model, *arguments, arch="pynqz1"):
        """Gives the .tmodel."""
        self("compile", "-a", arch, "-m", model, "-t", "out", *arguments)
        return Path("out") / f"{Path(model).name.replace('.', '_')}_{Path(arch).stem}.tmodel"


@pytest.fixture(autouse=True)
def work_folder(tmp_path, monkeypatch):
    folder = tmp_path / "mes modèles"
    folder.mkdir()
    monkeypatch.chdir(folder)


@pytest.fixture
def systola():
    return Systola(os.environ.get("SYSTOLA", ROOT / "build/systola"))


@pytest.fixture
def tensil(systola, tmp_path):
    """The program, through a link named tensil."""
    (tmp_path / "tensil").symlink_to(systola.program)
    return Systola(tmp_path / "tensil")


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def fashion():
    return ROOT / "demo/fashion.onnx"


@pytest.fixture
def save_model():
    def save(nodes, inputs, outputs, constants=None):
        """`inputs` gives each float input's shape by name."""
        graph = helper.make_graph(
            nodes,
            "model",
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name, shape in inputs.items()],
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
            [numpy_helper.from_array(value, name) for name, value in (constants or {}).items()],
        )
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7), "model.onnx")
        return "model.onnx"

    return save


@pytest.fixture
def relu(systola, save_model):
    """Compiles y = Relu(x) for a shape, which shows what the input became."""
    return lambda shape: systola.compile(save_model([helper.make_node("Relu", ["x"], ["y"])], {"x": shape}, ["y"]))
