"""What release 0.1.0 wrote, and what was written for it, keeps working.

That release made everything in artifacts/, which must never be made again by a later one:

    systola compile -a pynqz1 -m demo/fashion.onnx
    systola compile -a pynqz1_ext -m demo/fashion.onnx --calibration demo/images
    systola emulate -m NAME.tmodel -i demo/images -o NAME_outputs.npy    # and NAME_outputs.csv

headers.txt lists the headers that it installed.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("SYSTOLA_BUILD", ROOT / "build"))


def run(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


@pytest.mark.parametrize("preset", ["pynqz1", "pynqz1_ext"])
def test_its_artifacts_give_its_outputs(preset, tmp_path):
    name = HERE / f"artifacts/fashion_onnx_{preset}"
    for output in ("y.csv", "y.npy"):
        run(BUILD / "systola", "emulate", "-m", f"{name}.tmodel", "-i", ROOT / "demo/images", "-o", tmp_path / output)
    assert (tmp_path / "y.csv").read_text() == Path(f"{name}_outputs.csv").read_text()
    # The host's Softmax rests on the C library's exp, whose last bit varies.
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), np.load(f"{name}_outputs.npy"), rtol=1e-5)


def test_its_headers_are_all_installed(prefix):
    headers = (HERE / "headers.txt").read_text().split()
    assert [header for header in headers if not (prefix / "include/systola" / header).is_file()] == []


def test_a_program_written_for_it_builds_and_runs(prefix, tmp_path):
    run("cmake", "-S", HERE / "program", "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    stored = HERE / "artifacts/fashion_onnx_pynqz1.tmodel"
    printed = run(tmp_path / "user", ROOT / "demo/fashion.onnx", stored, ROOT / "demo/images/bag.png", tmp_path)
    assert printed == (HERE / "program/expected.txt").read_text()
