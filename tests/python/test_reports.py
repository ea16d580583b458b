"""verify, profile, estimate and explore, and the options of the 8-bit core."""

import html
import json
import shutil

import numpy as np
import onnx
import pytest
import systola
from conftest import DEMO_MODEL, ROOT

IMAGES = ROOT / "demo/images"


def test_verify_takes_files_or_arrays_and_labels(tmp_path):
    folder = shutil.copytree(IMAGES, tmp_path / "images")
    (folder / "notes.txt").touch()
    names = (ROOT / "demo/labels.txt").read_text().split()
    labels = [names.index(path.stem) for path in sorted(IMAGES.glob("*.png"))]
    with pytest.warns(UserWarning, match="skipped 1 file"):
        found = systola.verify(DEMO_MODEL, "pynqz1_ext", folder, calibration=folder, labels=labels)
    assert found and 0 < found.errors["probabilities"] < found.tolerance
    assert found.top_one["samples"] == 10 and found.top_one["right_when_compiled"] >= 8
    assert found.layers[-1]["name"] in repr(found)

    strict = systola.verify(DEMO_MODEL, "pynqz1", {"image": np.full((2, 1, 28, 28), 0.3)}, tolerance=1e-9)
    assert not strict and strict.top_one is None


def test_a_profile_has_the_rtls_cycles_and_shows_itself(demo):
    session = systola.Session(demo, "rtl")
    session.run({"image": np.zeros((1, 1, 28, 28))})
    counted, estimated = systola.profile(demo), systola.estimate(demo)
    assert counted.cycles == session.cycles == sum(layer["cycles"] for layer in counted.layers)
    assert estimated.report["estimate"] and estimated.cycles == pytest.approx(counted.cycles, rel=0.1)
    assert systola.estimate(demo, dram_latency=500).cycles > estimated.cycles
    assert "<svg" in counted.html and html.escape(counted.html) in counted._repr_html_()
    assert json.loads(counted.trace) and "on the RTL" in repr(counted)


def test_explore_writes_a_core_that_compiles_the_model(tmp_path):
    found = systola.explore(DEMO_MODEL, "pynqz1", tmp_path, kinds=["stock"], estimate=True)
    search = found.boards["pynqz1"]
    assert search.path.read_text() == search.winner.tarch and search.gain >= 1
    tmodel = systola.compile(DEMO_MODEL, search.path, tmp_path)
    assert systola.estimate(tmodel).cycles == pytest.approx(search.winner.cycles["fashion"], rel=0.01)
    assert "<svg" in found._repr_svg_()
    with pytest.raises(systola.Error, match="different names"):
        systola.explore([DEMO_MODEL, DEMO_MODEL], "pynqz1")


def test_precision_and_max_error_choose_the_bits():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 18]>
        mix (float[1,2] x) => (float[1,2] y) <float[2,2] w = {1.0, 0.5, -0.25, 1.0}> { y = MatMul(x, w) }""")
    samples = {"x": np.random.default_rng(0).normal(size=(32, 2))}

    def error(**options):
        return systola.verify(model, "pynqz1_int8", samples, calibration=samples, **options).errors["y"]

    assert error(precision=16) < error(precision=8) / 2
    assert error(max_error=0.9 * error(precision=8)) < error(precision=8)
    with pytest.raises(systola.Error, match="8, 16, auto"):
        error(precision=4)
