"""Detection and the camera's loop, with the example and the notebook."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import systola
from conftest import DEMO_MODEL, ROOT
from fake_pynq import Overlay
from PIL import Image

SHAPES = ROOT / "demo/shapes"
SCENE = np.asarray(Image.open(SHAPES / "scene.png"))
NAMES = ["circle", "circle", "square", "square", "triangle"]


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    folder = tmp_path_factory.mktemp("detector")
    return systola.compile(
        SHAPES / "detector.onnx", "ultra96v2_ext", folder, detect="yolov8", calibration=SHAPES / "samples"
    )


@pytest.fixture
def video(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "in.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, SCENE.shape[1::-1])
    for _ in range(3):
        writer.write(np.ascontiguousarray(SCENE[..., ::-1]))
    writer.release()
    return tmp_path / "in.avi"


def test_every_kind_of_picture_gives_the_same_objects(detector, tmp_path):
    session = systola.Session(detector)
    result = session.detect(SHAPES / "scene.png")
    assert sorted(seen.name for seen in result.objects) == NAMES
    for same in [SCENE, np.asfortranarray(SCENE), Image.fromarray(SCENE).convert("RGBA")]:
        assert session.detect(same).objects == result.objects
    blue_first = session.detect(SCENE[..., ::-1], bgr=True)
    assert blue_first.objects == result.objects
    np.testing.assert_array_equal(blue_first.draw()[..., ::-1], result.draw())
    result.save(tmp_path / "found.png")
    np.testing.assert_array_equal(Image.open(tmp_path / "found.png"), result.draw())
    assert result._repr_png_() == (tmp_path / "found.png").read_bytes()
    assert session.detect(SCENE, score=1).objects == []
    assert session.detect(SCENE, labels=["a", "b", "c"]).objects[0].name in "abc"


def test_a_pillow_image_is_read_as_its_file_is(detector, tmp_path):
    session = systola.Session(detector)
    sideways = Image.fromarray(np.rot90(SCENE))
    sideways.getexif()[0x112] = 6
    sideways.save(tmp_path / "sideways.png", exif=sideways.getexif())
    assert session.detect(Image.open(tmp_path / "sideways.png"), bgr=True).objects == session.detect(SCENE).objects

    grey = SCENE[..., 1]
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    for same in [tmp_path / "deep.png", Image.open(tmp_path / "deep.png")]:
        np.testing.assert_array_equal(session.detect(same).outputs["output0"], session.detect(grey).outputs["output0"])
    with pytest.raises(systola.Error, match="not float32"):
        session.detect(Image.fromarray(grey.astype(np.float32)))


def test_a_refusal_spells_out_a_name_that_is_not_text(detector, tmp_path):
    path = tmp_path / os.fsdecode(b"\xe9\x1b.txt")
    path.touch()
    with pytest.raises(systola.Error, match="%E9%1B.txt is empty"):
        systola.Session(detector).detect(SCENE, labels=path)


def test_a_frame_is_letterboxed_as_with_opencv(detector):
    session = systola.Session(detector)
    boxed = np.full((96, 96, 3), 114, np.uint8)
    boxed[20:75] = cv2.resize(SCENE, (96, 55), interpolation=cv2.INTER_LINEAR)
    expected = session.run({"images": boxed.transpose(2, 0, 1) / 255})["output0"]
    np.testing.assert_array_equal(session.detect(boxed).outputs["output0"], expected)
    # OpenCV rounds its weights, so a pixel may differ by one.
    np.testing.assert_allclose(session.detect(SCENE).outputs["output0"], expected, atol=0.5)


def test_a_stream_keeps_its_order_and_survives_faults(detector):
    session = systola.Session(detector)
    files = sorted((SHAPES / "samples").iterdir())
    streamed = [(result.file, result.objects) for result in session.stream(SHAPES / "samples")]
    assert streamed == [(file, session.detect(file).objects) for file in files]

    with pytest.raises(systola.Error, match="not float64"):
        list(session.stream([SCENE, SCENE / 255]))
    stream = session.stream([SCENE] * 3)
    next(stream)
    with pytest.raises(systola.Error, match="another stream"):
        session.detect(SCENE)
    stream.close()
    assert len(session.detect(SCENE).objects) == len(NAMES)


def test_the_example_reads_and_records_a_video(detector, video, tmp_path):
    command = [sys.executable, "-B", ROOT / "demo/camera.py", detector, video, "--record", tmp_path / "out.avi"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [sorted(line.split(": ")[1].split(", ")) for line in lines] == [NAMES] * 3
    assert cv2.VideoCapture(str(tmp_path / "out.avi")).get(cv2.CAP_PROP_FRAME_COUNT) == 3


def test_the_notebook_runs_on_a_simulated_board(video, tmp_path, monkeypatch):
    shown = []
    screen = SimpleNamespace(Image=bytes, display=lambda *_, **__: SimpleNamespace(update=shown.append))
    monkeypatch.setitem(sys.modules, "IPython.display", screen)
    monkeypatch.setattr("pynq.Overlay", lambda _: Overlay("pynqz1"))
    tmodel = systola.compile(DEMO_MODEL, "pynqz1", tmp_path)
    cells = json.loads((ROOT / "demo/camera.ipynb").read_text())["cells"]
    _, *code = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    names = {"BITSTREAM": "top.bit", "MODEL": tmodel, "SOURCE": str(video), "FRAMES": 5}
    exec("\n".join(code), names)
    assert len(shown) == 2
    recorded = cv2.VideoCapture(str(video))
    frame = [recorded.read()[1] for _ in range(3)][-1]
    assert names["result"].classes == systola.Session(tmodel).detect(frame, bgr=True).classes
