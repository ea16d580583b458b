"""From a detector's outputs to boxes, drawings and results."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image

SIDE = 64
CELLS = 8 * 8 + 4 * 4 + 2 * 2
GREY = (200, 200, 200)


@pytest.fixture
def planted(systola):
    """Compiles a model that takes a picture and gives the arrays, and returns the command that runs it on 160x80."""

    def plant(outputs, *options, names=None, batch=1):
        def info(name, array):
            return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)

        fed = {name: array for name, array in outputs.items() if array.size > 0}
        graph = helper.make_graph(
            [helper.make_node("Identity", [f"given_{name}"], [name]) for name in outputs],
            "planted",
            [info("image", np.zeros((batch, 3, SIDE, SIDE), np.float32))]
            + [info(f"given_{name}", array) for name, array in fed.items()],
            [info(name, array) for name, array in outputs.items()],
            [numpy_helper.from_array(array, f"given_{name}") for name, array in outputs.items() if name not in fed],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
        helper.set_model_props(model, {} if names is None else {"names": names})
        onnx.save(model, "model.onnx")
        Path("photos").mkdir(exist_ok=True)
        for number in range(batch):
            Image.new("RGB", (160 * (number + 1), 80), GREY).save(f"photos/{number}.png")
        for name, array in fed.items():
            np.save(f"{name}.npy", array)
        inputs = ",".join(["photos", *(f"{name}.npy" for name in fed)])
        return ["emulate", "-m", systola.compile("model.onnx", *options), "-i", inputs]

    return plant


def results(systola, command, *options):
    systola(*command, *options, "--results", "r.json")
    return json.loads(Path("r.json").read_text())


def objects(systola, command, *options):
    (entry,) = results(systola, command, *options)
    return [(found["class"], round(found["score"], 2), np.round(found["box"]).tolist()) for found in entry["objects"]]


def table(rows, count=CELLS):
    """The rows, and then zeros."""
    return np.pad(np.float32(rows), [(0, count - len(rows)), (0, 0)])[None]


# The picture is shrunk 2.5 times, and lies 16 pixels down. The second box has an IoU of 0.6 with the first.
ROWS = [[20, 30, 16, 12, 0.9, 0], [24, 30, 16, 12, 0.8, 0.1], [20, 30, 16, 12, 0.2, 0.7], [60, 44, 20, 20, 0, 0.3]]
BEST, OVERLAPPING = (0, 0.9, [30, 20, 70, 50]), (0, 0.8, [40, 20, 80, 50])
OTHER_CLASS, CUT_BY_THE_EDGE = (1, 0.7, [30, 20, 70, 50]), (1, 0.3, [125, 45, 160, 80])


def test_yolov8_is_decoded_suppressed_and_put_in_the_pictures_pixels(systola, planted):
    command = planted({"y": table(ROWS).transpose(0, 2, 1)}, "--detect", "yolov8")
    assert objects(systola, command) == [BEST, OVERLAPPING, OTHER_CLASS, CUT_BY_THE_EDGE]
    assert objects(systola, command, "--iou", "0.5", "--score", "0.5") == [BEST, OTHER_CLASS]
    assert objects(systola, command, "--score", "0.95") == []
    assert systola(*command).stdout.startswith("photos/0.png: 4 objects\n  class 0 (0.898) at [30, 20, 70, 50]\n")


def test_the_scores_may_be_an_output_of_their_own(systola, planted):
    y = table(ROWS).transpose(0, 2, 1)
    command = planted({"scores": y[:, 4:], "boxes": y[:, :4]}, "--detect", "yolov8")
    assert objects(systola, command) == [BEST, OVERLAPPING, OTHER_CLASS, CUT_BY_THE_EDGE]


def test_yolov5_multiplies_by_the_score_for_any_object(systola, planted):
    rows = [[*row[:4], 0.5, *row[4:]] for row in ROWS]
    command = planted({"y": table(rows, 3 * CELLS)})
    assert objects(systola, command, "--detect", "yolov5") == [(0, 0.45, BEST[2]), (1, 0.35, BEST[2])]


def test_yolox_has_its_grid_decoded_and_its_picture_in_the_corner(systola, planted):
    y = table([[0] * 7])
    y[0, 2 * 8 + 1] = [0.5, 0.25, np.log(2), np.log(0.5), 1, 0, 0.9]
    y[0, 64 + 4 + 2] = [0, 0, 0, 0, 0.5, 0.8, 0]
    command = planted({"y": y})
    assert objects(systola, command, "--detect", "yolox") == [(1, 0.9, [10, 40, 50, 50]), (0, 0.4, [60, 20, 100, 60])]
    assert "--detect yolox" in systola.refuses(*command, "--detect", "yolov5")


CORNERS = np.float32([[12, 24, 28, 36], [16, 24, 32, 36], [0, 0, 9, 9]])
SCORES, CLASSES = np.float32([0.9, 0.8, 0.1]), np.float32([2, 2, 0])
ENDINGS = {
    "one table": {"y": np.c_[CORNERS, SCORES, CLASSES][None]},
    "with the batch": {"y": np.c_[np.zeros(3, np.float32), CORNERS, CLASSES, SCORES]},
    "torchvision's": {"a": CORNERS, "b": CLASSES.astype(np.int64), "c": SCORES},
    "labels apart": {"dets": np.c_[CORNERS, SCORES][None], "labels": CLASSES.astype(np.int32)[None]},
    "TensorFlow's": {
        "num_detections": np.float32([2]),
        "detection_classes": CLASSES[None],
        "detection_boxes": CORNERS[None, :, [1, 0, 3, 2]] / SIDE,
        "detection_scores": np.float32([[0.9, 0.8, 0.7]]),
    },
    "a selection": {
        "boxes": CORNERS[None, ::-1],
        "scores": np.float32([[[1, 1, 1], [1, 1, 1], [1, 0.8, 0.9]]]),
        "selected": np.int64([[0, 2, 2], [0, 2, 1]]),
    },
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_model_that_chooses_its_own_boxes(systola, planted, ending):
    command = planted(ENDINGS[ending], "--detect", "boxes")
    assert objects(systola, command) == [(2, *BEST[1:]), (2, *OVERLAPPING[1:])]


def test_names_come_from_the_model_or_from_a_file(systola, planted):
    outputs = {"y": table(ROWS).transpose(0, 2, 1)}
    names = ['o\'clock "7"', "café\\ 2"]
    for spelling in [str(dict(enumerate(names))), json.dumps(names), json.dumps({1: names[1], 0: names[0]})]:
        command = planted(outputs, "--detect", "yolov8", names=spelling)
        assert [found["name"] for found in results(systola, command)[0]["objects"]][1:3] == names
    Path("names.txt").write_text("cat\ndog\n")
    assert results(systola, command, "--labels", "names.txt")[0]["objects"][0]["name"] == "cat"
    Path("names.txt").write_text("cat\n")
    assert "2 classes" in systola.refuses(*command, "--labels", "names.txt")
    assert (
        results(systola, planted(outputs, names="{0: 'a'"), "--detect", "yolov8")[0]["objects"][0]["name"] == "class 0"
    )


def test_the_wrong_family_is_refused(systola, planted):
    command = planted({"y": table(ROWS).transpose(0, 2, 1)})
    assert "try --detect yolov8" in systola.refuses(*command, "--detect", "yolov5")
    assert "try --detect yolov8" in systola.refuses("compile", "-a", "pynqz1", "-m", "model.onnx", "--detect", "yolox")
    assert "yolov8" in systola.refuses(*command, "--detect", "boxes")
    assert "needs --detect" in systola.refuses(*command, "--results", "r.json")
    assert "needs --detect" in systola.refuses(*command, "--draw", "d.png")
    assert "need --detect" in systola.refuses(*command, "--score", "0.5")
    assert "no image size" in systola.refuses(*command, "--detect", "yolov8", "--image-size", "99")
    assert ".png" in systola.refuses(*command, "--detect", "yolov8", "--draw", "d.gif")
    assert "sigmoid" in systola.refuses(*planted({"y": 9 * table(ROWS).transpose(0, 2, 1)}, "--detect", "yolov8"))


def test_an_empty_output_is_neither_a_head_nor_a_mask(systola, planted):
    command = planted({"y": np.zeros((0, 6, CELLS), np.float32), "z": np.zeros(1, np.float32)})
    assert "reads an output of shape" in systola.refuses(*command, "--detect", "yolov8")
    command = planted({"y": np.zeros((0, 2, 16, 16), np.float32), "z": np.zeros(1, np.float32)})
    assert "no picture, mask" in systola.refuses(*command, "--draw", "d.png")


def marked(path):
    return (np.asarray(Image.open(path)) != GREY).any(axis=2)


def test_each_picture_of_a_batch_has_its_own_boxes_and_drawing(systola, planted):
    y = np.concatenate([table([ROWS[0]]), table([ROWS[2]])]).transpose(0, 2, 1)
    first, second = results(systola, planted({"y": y}, "--detect", "yolov8", batch=2), "--draw", "d.png")
    assert (first["file"], second["file"]) == ("photos/0.png", "photos/1.png")
    assert first["objects"][0]["box"] == BEST[2] and second["objects"][0]["box"] == [60, 0, 140, 60]
    drawn = marked("d.0.png")
    assert drawn[20:50, [30, 69]].all() and drawn[[20, 49], 30:70].all(), "the outline"
    assert not drawn[23:47, 33:67].any() and not drawn[50:].any()
    assert (np.asarray(Image.open("d.0.png"))[:20] == 255).all(axis=2).sum() > 50, "the label's letters"
    assert marked("d.1.png").shape == (80, 320)


def test_an_objects_mask_is_mixed_from_the_prototypes(systola, planted):
    prototypes = np.ones((1, 2, 16, 16), np.float32)
    prototypes[0, 1, :, :5] = 0
    outputs = {"y": table([[*ROWS[0], 1, -2]]).transpose(0, 2, 1), "prototypes": prototypes}
    systola(*planted(outputs, "--detect", "yolov8"), "--draw", "d.bmp")
    drawn = marked("d.bmp")
    assert drawn[23:47, 33:49].all() and not drawn[23:47, 51:67].any() and not drawn[23:47, :30].any()


def test_a_mask_is_drawn_over_the_picture(systola, planted):
    right = np.tile(np.arange(16) >= 8, (1, 1, 16, 1))
    one_hot = np.concatenate([~right, right, right & False], 1).astype(np.float32)
    for mask in [np.float32(right), right[0].astype(np.int64), one_hot, 7 * one_hot[:, :2].transpose(0, 2, 3, 1)]:
        systola(*planted({"y": mask}), "--draw", "d.png")
        np.testing.assert_array_equal(marked("d.png"), np.tile(np.arange(160) >= 80, (80, 1)))
    systola(*planted({"y": np.float32(right) * 6 - 3}), "--draw", "d.png", "--draw-as", "mask")
    assert marked("d.png").sum() == 80 * 80


def test_an_output_that_is_a_picture_is_saved(systola, planted):
    pixels = np.random.default_rng(0).integers(0, 256, (32, 32, 3))
    y = np.float32((pixels[..., ::-1] - 128) / 128).transpose(2, 0, 1)[None]
    systola(*planted({"y": y}, "--image-mean", "128", "--image-scale", "1/128", "--image-bgr"), "--draw", "d.png")
    np.testing.assert_array_equal(Image.open("d.png"), pixels)
    systola(*planted({"y": np.linspace(10, 30, 16, dtype=np.float32).reshape(1, 1, 4, 4)}), "--draw", "d.png")
    assert np.asarray(Image.open("d.png"))[..., 0].ravel().tolist() == list(range(0, 256, 17))


def test_a_classifiers_results_have_classes(systola, planted):
    command = planted({"y": np.float32([[0.25, 0.125, 0.625]])}, names="['a', 'b', 'c']")
    best = [{"class": 2, "name": "c", "score": 0.625}, {"class": 0, "name": "a", "score": 0.25}]
    assert results(systola, command, "--top", "2") == [{"file": "photos/0.png", "classes": best}]
    assert systola(*command, "--top", "1").stdout == "photos/0.png: c (0.625)\n"


def test_the_tutorial_draws_the_picture_that_the_readme_shows(systola, root):
    script = re.findall(r"```sh\n(.*?)```", (root / "docs/detection.md").read_text(), re.DOTALL)[0]
    assert len(script.splitlines()) == 3
    for path in (root / "demo/shapes").iterdir():
        Path(path.name).symlink_to(path)
    environment = os.environ | {"PATH": f"{Path(systola.program).parent}:{os.environ['PATH']}"}
    result = subprocess.run(["bash", "-exc", script], env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr

    found = sorted(json.loads(Path("found.json").read_text())[0]["objects"], key=lambda entry: entry["box"])
    assert [entry["name"] for entry in found] == ["circle", "square", "triangle", "circle", "square"]
    drawn = [(100, 95, 130), (150, 245, 90), (290, 105, 140), (440, 235, 110), (465, 85, 100)]
    truth = [[x - size / 2, y - size / 2, x + size / 2, y + size / 2] for x, y, size in drawn]
    np.testing.assert_allclose([entry["box"] for entry in found], truth, atol=10)
    # Calibration rounds differently from one processor to the next, which may move a box and its label a little.
    ours, shown = (np.asarray(Image.open(path)) for path in ("found.png", root / "docs/detection.png"))
    shifts = [(down, across) for down in range(-2, 3) for across in range(-2, 3)]
    assert np.any([(ours == np.roll(shown, shift, (0, 1))).all(axis=2) for shift in shifts], axis=0).mean() > 0.995


def test_a_picture_that_is_brighter_than_the_samples_is_warned_of_and_explained(systola, root):
    """The model takes bytes, so its input holds the picture, and only later layers saturate."""
    shapes = root / "demo/shapes"
    model = onnx.load(shapes / "detector.onnx")
    model.graph.node.insert(0, helper.make_node("Div", ["real", "white"], ["images"]))
    model.graph.node.insert(0, helper.make_node("Cast", ["bytes"], ["real"], to=onnx.TensorProto.FLOAT))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(255), "white"))
    model.graph.input[0].name = "bytes"
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    onnx.save(model, "model.onnx")
    Path("dark").mkdir()
    for path in (shapes / "samples").iterdir():
        Image.fromarray((np.asarray(Image.open(path)) / 1.75).astype(np.uint8)).save(f"dark/{path.name}")

    options, scene = ["--detect", "yolov8", "--calibration", "dark"], shapes / "scene.png"
    tmodel = systola.compile("model.onnx", *options, arch="pynqz1_int8")
    assert "values saturated in" in systola("emulate", "-m", tmodel, "-i", scene).stderr
    verify = ["verify", "-a", "pynqz1_int8", "-m", "model.onnx", *options, "-i", scene]
    assert "Remedy: these inputs go beyond the calibration samples" in systola(*verify, status=3).stdout
    systola(*verify, "--calibration", shapes / "samples")
