import json
import shutil

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
import systola
from conftest import DEMO_MODEL, assert_same, random_feeds


def test_agrees_with_onnxruntime(demo):
    assert demo.name == "fashion_onnx_pynqz1.tmodel"
    session = systola.Session(demo)
    assert session.get_inputs() == [systola.TensorInfo("image", np.dtype("float32"), (1, 1, 28, 28))]
    feeds = random_feeds(session, 1, runs=3)
    (wanted,) = onnxruntime.InferenceSession(DEMO_MODEL).run(None, feeds)
    found = session.run(feeds)[session.get_outputs()[0].name]
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_allclose(found, wanted, atol=0.1)
    assert list(session.step_times) == ["host before", "pack", "device", "unpack", "host after"]


def test_the_rtl_gives_the_emulators_bits(demo):
    rtl = systola.Session(demo, device="rtl")
    assert rtl.cycles is None
    feeds = random_feeds(rtl, 1)
    assert_same(rtl.run(feeds), systola.Session(demo).run(feeds))
    assert rtl.cycles > 1000


def test_compiles_a_model_proto(demo, tmp_path):
    tmodel = systola.compile(onnx.load(DEMO_MODEL), "pynqz1", tmp_path, name="fashion.onnx")
    for suffix in (".tmodel", ".tprog", ".tdata"):
        assert tmodel.with_suffix(suffix).read_bytes() == demo.with_suffix(suffix).read_bytes()


def test_passes_the_compilers_options_on(tmp_path):
    logits = onnx.load(DEMO_MODEL).graph.node[-1].input[0]
    samples = np.random.default_rng(1).random((4, 1, 28, 28))
    options = {"outputs": [logits], "input_shapes": {"image": [2, None]}, "host_ops": False}
    session = systola.Session(
        systola.compile(DEMO_MODEL, "pynqz1_ext", tmp_path, calibration={"image": samples}, **options)
    )
    assert [(y.name, y.shape) for y in session.get_outputs()] == [(logits, (2, 10))]
    assert session.run({"image": samples})[logits].shape == (4, 10)

    with pytest.raises(systola.Error, match="Softmax"):
        systola.compile(DEMO_MODEL, "pynqz1", tmp_path, host_ops=False)
    with pytest.raises(systola.Error, match="systola, tensil"):
        systola.compile(DEMO_MODEL, "pynqz1", tmp_path, tune="fast")
    with pytest.raises(systola.Error, match="AXI width is 48"):
        systola.compile(DEMO_MODEL, "pynqz1", tmp_path, axi_width=48)
    with pytest.raises(TypeError, match="export it to ONNX"):
        systola.compile(object(), "pynqz1", tmp_path)


def test_compiles_for_a_board(tmp_path):
    def board_of(arch, **options):
        meta = json.loads(systola.compile(DEMO_MODEL, arch, tmp_path, **options).with_suffix(".tmeta").read_text())
        return meta.get("board"), meta.get("clock_mhz"), meta["axi_width_bits"]

    assert board_of("pynqz1", board="ultra96v2", clock=187.5) == ("ultra96v2", 187.5, 128)
    assert board_of("kv260_ext") == ("kv260", 100, 128)
    assert board_of("kv260_ext", dram_latency=32) == (None, None, 64)
    with pytest.raises(systola.Error, match="its own bus width"):
        board_of("pynqz1", board="pynqz1", axi_width=64)
    with pytest.raises(systola.Error, match="give board="):
        board_of("cmoda7", clock=50)


def test_warns_of_what_tensil_cannot_run(tmp_path):
    with pytest.warns(UserWarning, match="Tensil's hardware and drivers cannot run"):
        systola.compile(DEMO_MODEL, "pynqz1_ext", tmp_path, tune="tensil")


def test_takes_any_kind_of_array(demo):
    session = systola.Session(demo)
    image = random_feeds(session, 1)["image"]
    wanted = session.run({"image": image})
    for same in (image.astype(">f8"), np.asfortranarray(image), image.tolist(), np.repeat(image, 2, 3)[..., ::2]):
        assert_same(session.run({"image": same}), wanted)


def test_refuses_bad_input(demo, tmp_path):
    session = systola.Session(demo)
    image = random_feeds(session, 1)["image"]
    with pytest.raises(systola.Error, match=r"inputs are \['image'\], not \['x'\]"):
        session.run({"x": image})
    with pytest.raises(TypeError, match="dict"):
        session.run(image)
    with pytest.raises(systola.Error, match="NaN"):
        session.run({"image": image * np.nan})
    with pytest.raises(systola.Error, match=r"\[1,1,28,28\]"):
        session.run({"image": image[..., :20]})
    with pytest.warns(UserWarning) as warnings:
        session.run({"image": image * 1000})
    assert len(warnings) == 2, "of the input, and of the first layer that saturates"

    session.close()
    with pytest.raises(systola.Error, match="closed"):
        session.run({"image": image})
    with pytest.raises(systola.Error, match='no device "gpu"'):
        systola.Session(demo, "gpu")
    for suffix in (".tmodel", ".tprog", ".tdata"):
        shutil.copy(demo.with_suffix(suffix), tmp_path)
    with pytest.raises(systola.Error, match=r"no \.tmeta"):
        systola.Session(tmp_path / demo.name)


def test_a_pinned_threshold_and_sizes_that_depend_on_the_data(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 18]>
        above (float[2] x, float least) => (float[n] y) {
            passes = Greater(x, least)
            y = Compress(x, passes)
        }""")
    session = systola.Session(systola.compile(model, "pynqz1", tmp_path, pin={"least": 1.5}))
    assert session.get_outputs() == [systola.TensorInfo("y", np.dtype("float32"), (-1,))]
    assert session.run({"x": [1, 2]})["y"].tolist() == [2]
    assert [run.tolist() for run in session.run({"x": [1, 2, 0, 0, 3, 4]})["y"]] == [[2], [], [3, 4]]
