import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from onnx import helper
from PIL import Image, ImageOps

SHAPE = [1, 3, 4, 5]
STEP = 1 / 256


def emulate(systola, tmodel, inputs, *words):
    systola("emulate", "-m", tmodel, "-i", inputs, "-o", "y.npy", *words)
    return np.load("y.npy")


def ramp(runs=1):
    return np.arange(60 * runs, dtype=np.float32).reshape(runs, *SHAPE[1:])


def as_vectors(nchw):
    """Tensil's layout on an array of eight."""
    return np.pad(nchw.transpose(0, 2, 3, 1).reshape(-1, 3), [(0, 0), (0, 5)])


def test_arrays_of_every_type_and_order_read_alike(systola, relu):
    tmodel = relu(SHAPE)
    for dtype in ["?", "i1", "u1", ">i2", "<u2", ">i4", "<u4", ">i8", "<u8", "<f2", ">f2", ">f4", ">f8", "g"]:
        for order, version in [("C", (1, 0)), ("F", (3, 0))]:
            x = ramp(2).astype(dtype, order=order)
            with open("x.npy", "wb") as file:
                np.lib.format.write_array(file, x, version)
            np.testing.assert_array_equal(emulate(systola, tmodel, "x.npy"), x.astype(np.float32), dtype)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (ramp().transpose(0, 2, 3, 1), "NHWC"),
        (ramp()[:, :2], "[1,2,4,5]"),
        (np.where(ramp() == 7, np.nan, 0), "NaN at element 7"),
        (ramp().astype(complex), "not real numbers"),
        (ramp().astype(object), "not real numbers"),
    ],
)
def test_a_wrong_array_is_refused_by_name(systola, relu, array, message):
    np.save("x.npy", array)
    text = systola.refuses("emulate", "-m", relu(SHAPE), "-i", "x.npy", "-o", "y.npy")
    assert message in text and "x.npy" in text
    assert not Path("y.npy").exists()


def test_csv_is_tensils_layout_and_needs_no_metadata(systola, relu):
    tmodel = relu(SHAPE)
    x = ramp(2) - 30
    np.save("x.npy", x)
    np.savetxt("x.csv", as_vectors(x), delimiter=",", newline="\r\n")
    np.testing.assert_array_equal(emulate(systola, tmodel, "x.csv"), x.clip(0))
    systola("emulate", "-m", tmodel, "-i", "x.npy", "-o", "from_array.csv")
    assert ".npy or .csv" in systola.refuses("emulate", "-m", tmodel, "-i", "x.npy", "-o", "y")
    assert "--image" in systola("emulate", "-m", tmodel, "-i", "x.npy", "--image-mean", "3").stderr

    tmodel.with_suffix(".tmeta").unlink()
    systola("emulate", "-m", tmodel, "-i", "x.csv", "-o", "y.csv", "-r", "2")
    np.testing.assert_array_equal(np.loadtxt("y.csv", delimiter=",")[:, :3], as_vectors(x.clip(0))[:, :3])
    assert Path("y.csv").read_text() == Path("from_array.csv").read_text()
    assert "run 1:" in systola("emulate", "-m", tmodel, "-i", "x.csv").stdout
    assert "the inputs hold 2" in systola.refuses("emulate", "-m", tmodel, "-i", "x.csv", "-r", "3")
    assert ".tmeta" in systola.refuses("emulate", "-m", tmodel, "-i", "x.npy")


def test_an_output_to_standard_output_keeps_the_file_behind_it(systola, relu):
    Path("x.csv").write_text(vector := "1,2,3,4,5,6,7,8\n")
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        command = [systola.program, "emulate", "-m", relu([1, 8]), "-i", "x.csv", "-o", "/dev/stdout"]
        subprocess.run(command, stdout=log, check=True)
    assert Path("log").read_text() == "earlier\n" + vector


def test_compare_shows_differences_past_the_tolerance(systola, tensil, relu):
    command = ["emulate", "-m", relu(SHAPE), "-i", "x.npy", "-c"]
    np.save("x.npy", ramp())
    np.save("near.npy", ramp() + 0.19)
    np.save("far.npy", ramp() + 0.21 * (ramp() == 33))
    np.save("long.npy", ramp(2))
    assert "matches" in systola(*command, "near.npy").stdout
    text = systola(*command, "far.npy", status=3).stdout
    assert "in 1 of 60 values" in text and "33.2100" in text
    assert tensil(*command, "far.npy").stdout == text
    assert "1 input (x), but got 2 files; put its arrays in a folder" in systola.refuses(
        *command, "near.npy", "-i", "far.npy"
    )
    assert "120 values" in systola.refuses(*command, "long.npy")


def test_several_inputs_and_outputs_keep_their_order(systola, save_model):
    nodes = [helper.make_node("Sub", ["b", "a"], ["difference"]), helper.make_node("Relu", ["a"], ["positive"])]
    tmodel = systola.compile(save_model(nodes, {"b": [1, 3], "a": [1, 3]}, ["positive", "difference"]))
    np.save("a.npy", a := np.float32([[1, -2, 3], [4, 5, -6], [0, 1, 2]]))
    np.save("b.npy", 3 * a)
    command = ["emulate", "-m", tmodel, "-i", "b.npy,a.npy", "--threads", "2", "-o"]
    systola(*command, "p.npy,d.npy")
    np.testing.assert_array_equal(np.load("p.npy"), a.clip(0))
    np.testing.assert_array_equal(np.load("d.npy"), 2 * a)
    assert "2 outputs (positive, difference)" in systola.refuses(*command, "p.npy")
    assert "overwrite" in systola.refuses(*command, "p.npy,./p.npy")
    assert "overwrite" in systola.refuses(*command, "p.npy,a.npy")


def test_saturation_is_reported_in_inputs_and_in_layers(systola, save_model):
    tmodel = systola.compile(save_model([helper.make_node("Add", ["x", "x"], ["y"], "twice")], {"x": [1, 2]}, ["y"]))

    def warnings(value):
        np.save("x.npy", np.float32([[1, value]]))
        return systola("emulate", "-m", tmodel, "-i", "x.npy").stderr

    assert warnings(60) == ""
    assert 'saturated in "twice"' in warnings(100) and "of input" not in warnings(100)
    assert 'of input "x" saturated: it reaches 255' in warnings(255)


def test_the_8_bit_core_reports_a_layer_that_the_samples_did_not_prepare_for(systola, save_model):
    nodes = [helper.make_node("MatMul", ["x", "w"], ["sum"], "total"), helper.make_node("Relu", ["sum"], ["y"])]
    model = save_model(nodes, {"x": [1, 256]}, ["y"], {"w": np.ones((256, 8), np.float32)})
    noise = np.random.default_rng(0).uniform(-1, 1, (201, 256)).astype(np.float32)
    np.save("samples.npy", noise[1:])
    tmodel = systola.compile(model, "--calibration", "samples.npy", arch="ultra96v2_int8")

    def warnings(x):
        np.save("x.npy", x)
        return systola("emulate", "-m", tmodel, "-i", "x.npy").stderr

    assert warnings(noise[:1]) == ""
    assert warnings(np.full((1, 256), -0.9, np.float32)) == ""
    assert 'saturated in "total"' in warnings(np.full((1, 256), 0.9, np.float32))


def test_artifacts_are_found_from_any_folder_and_checked_before_they_run(systola, relu):
    shutil.move(relu(SHAPE).parent, "a, b")
    (tmodel,) = Path("a, b").resolve().glob("*.tmodel")
    np.save("a, b/x.npy", ramp())
    systola("emulate", "-m", tmodel, "-i", tmodel.parent / "x.npy", "-o", tmodel.parent / "y.npy", cwd="/")
    np.testing.assert_array_equal(np.load("a, b/y.npy"), ramp())

    tmodel.with_suffix(".tmeta").unlink()
    model = json.loads(tmodel.read_text())
    model["outputs"][0]["base"] = model["arch"]["dram0_depth"] - 1
    tmodel.write_text(json.dumps(model))
    np.savetxt("x.csv", as_vectors(ramp()), delimiter=",")
    assert "DRAM0" in systola.refuses("emulate", "-m", tmodel, "-i", "x.csv")


@pytest.fixture
def photograph():
    """Smooth, so that decoders and filters agree, and with no symmetry."""
    y, x = np.mgrid[:48, :64]
    return Image.fromarray(np.dstack([4 * x, 5 * y, 255 - x - 2 * y]).astype(np.uint8))


def pixels(picture):
    return np.asarray(picture, np.float32)[None].transpose(0, 3, 1, 2)


def test_pictures_are_normalised_in_the_inputs_layout(systola, relu, photograph):
    photograph.save("p.PNG")
    tmodel = relu([1, 3, 48, 64])
    np.testing.assert_allclose(emulate(systola, tmodel, "p.PNG"), pixels(photograph) / 255, atol=STEP)
    got = emulate(systola, tmodel, "p.PNG", "--image-mean", "-1,2,3", "--image-scale", "1/4", "--image-bgr")
    expected = (pixels(photograph)[:, ::-1] - np.float32([-1, 2, 3])[:, None, None]) / 4
    np.testing.assert_array_equal(got, expected.clip(0))
    assert "3 channels" in systola.refuses("emulate", "-m", tmodel, "-i", "p.PNG", "--image-mean", "1,2")

    np.testing.assert_allclose(
        emulate(systola, relu([1, 48, 64, 3]), "p.PNG")[0], np.divide(photograph, 255), atol=STEP
    )
    grey = np.divide(photograph.convert("L"), 255)
    np.testing.assert_allclose(emulate(systola, relu([1, 1, 48, 64]), "p.PNG")[0, 0], grey, atol=3 * STEP)
    assert "no picture" in systola.refuses("emulate", "-m", relu([1, 5]), "-i", "p.PNG")


def test_pictures_are_resized_and_cut_as_pillow_does(systola, relu, photograph):
    photograph.save("p.png")
    tmodel = relu([1, 3, 20, 20])
    whole = photograph.resize((20, 20), Image.BILINEAR)
    np.testing.assert_allclose(emulate(systola, tmodel, "p.png"), pixels(whole) / 255, atol=3 * STEP)
    centre = photograph.resize((32, 24), Image.BILINEAR).crop((6, 2, 26, 22))
    for size in ["24", "32x24"]:
        got = emulate(systola, tmodel, "p.png", "--image-size", size)
        np.testing.assert_allclose(got, pixels(centre) / 255, atol=2 * STEP)
    assert "larger size" in systola.refuses("emulate", "-m", tmodel, "-i", "p.png", "--image-size", "19")


def test_a_folder_of_jpegs_is_read_in_order_and_upright(systola, relu, photograph):
    Path("photos").mkdir()
    Path("photos/notes.txt").write_text("not a picture")
    expected = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x112] = orientation
        photograph.save(path := f"photos/{orientation}.jpg", exif=exif, quality=98, subsampling=0)
        expected.append(pixels(ImageOps.exif_transpose(Image.open(path)).resize((16, 16), Image.BILINEAR)))
    tmodel = relu([1, 3, 16, 16])
    np.testing.assert_allclose(emulate(systola, tmodel, "photos"), np.concatenate(expected) / 255, atol=5 * STEP)

    whole = Path("photos/3.jpg").read_bytes()
    for size in [10, len(whole) - 100]:
        Path("photos/3.jpg").write_bytes(whole[:size])
        assert "3.jpg" in systola.refuses("emulate", "-m", tmodel, "-i", "photos")


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_each_kind_of_jpeg_reads_as_in_pillow(systola, relu, photograph, mode, options):
    photograph.convert(mode).save("p.jpg", quality=98, **options)
    expected = pixels(Image.open("p.jpg").convert("RGB")) / 255
    np.testing.assert_allclose(emulate(systola, relu([1, 3, 48, 64]), "p.jpg"), expected, atol=5 * STEP)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_that_is_cut_short_is_refused(systola, relu, photograph, options):
    photograph.save("p.jpg", **options)
    whole, tmodel = Path("p.jpg").read_bytes(), relu([1, 3, 48, 64])
    last_scan = whole.rindex(b"\xff\xda")
    for cut in [whole[:last_scan], whole[:-12], whole[:-12] + b"\xff\xd9"]:
        Path("a\n.jpg").write_bytes(cut)
        assert "a%0A.jpg is " in systola.refuses("emulate", "-m", tmodel, "-i", "a\n.jpg")


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA"])
def test_each_kind_of_png_reads_upright_as_in_pillow(systola, relu, photograph, mode):
    exif = Image.Exif()
    exif[0x112] = 6
    photograph.putalpha(photograph.getchannel("G"))
    photograph.convert(mode).save("p.png", exif=exif)
    expected = pixels(ImageOps.exif_transpose(Image.open("p.png")).convert("RGBA")) / 4
    for channels in [3, 4]:
        got = emulate(systola, relu([1, channels, 64, 48]), "p.png", "--image-scale", "1/4")
        np.testing.assert_array_equal(got, expected[:, :channels])


def test_labels_name_the_top_classes(systola, fashion, root):
    tmodel = systola.compile(fashion, "--calibration", root / "demo/images")
    command = ["emulate", "-m", tmodel, "-i", root / "demo/images", "--labels"]
    lines = systola(*command, root / "demo/labels.txt", "--top", "1").stdout.splitlines()
    assert len(lines) == 10
    assert sum(Path(file).stem == best.split()[0] for file, best in (line.split(": ") for line in lines)) >= 8
    Path("short.txt").write_text("a\nb\n")
    assert "2 labels" in systola.refuses(*command, "short.txt")
