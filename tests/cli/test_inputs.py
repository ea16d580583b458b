"""Inputs as people have them: formats of pictures, folders, archives, and a model in a cache."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper
from PIL import Image, ImageOps

QUARTER = ["--image-scale", "1/4"]


def emulate(systola, tmodel, inputs, *words):
    systola("emulate", "-m", tmodel, "-i", inputs, "-o", "y.npy", *words)
    return np.load("y.npy")


def quartered(picture, mode="RGB"):
    return np.asarray(picture.convert(mode), np.float32).transpose(2, 0, 1)[None] / 4


def noise(width=7, height=5, seed=0):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 4), np.uint8))


KINDS = [
    *[("BMP", mode, {}) for mode in ["1", "L", "P", "RGB"]],
    *[("TIFF", mode, {}) for mode in ["1", "L", "P", "RGB", "RGBA"]],
    *[("TIFF", "RGB", {"compression": name}) for name in ["tiff_lzw", "tiff_adobe_deflate", "packbits"]],
    ("WEBP", "RGB", {}),
    ("WEBP", "RGBA", {"lossless": True}),
    ("JPEG", "RGB", {"subsampling": 0}),
]


def test_each_format_is_told_by_its_content_and_reads_as_in_pillow(systola, relu):
    Path("all").mkdir()
    for number, (kind, mode, options) in enumerate(KINDS):
        noise().convert(mode).save(f"all/{number:02}{['', '.png', '.jfif', '.dat'][number % 4]}", kind, **options)
    expected = np.concatenate([quartered(Image.open(path), "RGBA") for path in sorted(Path("all").iterdir())])
    tmodel = relu([1, 4, 5, 7])
    np.testing.assert_allclose(emulate(systola, tmodel, "all", *QUARTER), expected, atol=0.25)
    np.testing.assert_array_equal(emulate(systola, tmodel, "all/00", *QUARTER), expected[:1])


@pytest.mark.parametrize("kind", ["TIFF", "WEBP"])
def test_pictures_are_turned_upright(systola, relu, kind):
    expected = []
    for orientation in range(1, 9):
        picture = noise(5, 5).convert("RGB")
        picture.getexif()[0x112] = orientation
        picture.save(f"{orientation}.{kind}", exif=picture.getexif(), lossless=True)
        expected.append(quartered(ImageOps.exif_transpose(picture)))
    files = ",".join(f"{orientation}.{kind}" for orientation in range(1, 9))
    np.testing.assert_array_equal(emulate(systola, relu([1, 3, 5, 5]), files, *QUARTER), np.concatenate(expected))


def test_a_picture_that_is_cut_short_is_refused(systola, relu):
    tmodel = relu([1, 3, 5, 7])
    for name in ["p.bmp", "p.tiff", "p.webp"]:
        noise(40, 30).convert("RGB").save(name)
        whole = Path(name).read_bytes()
        for size in [20, len(whole) // 2, len(whole) - 5]:
            Path(name).write_bytes(whole[:size])
            assert systola.refuses("emulate", "-m", tmodel, "-i", name).count(f"{name} is ") == 1


def test_folders_give_their_subfolders_and_count_what_is_skipped(systola, relu):
    names = ["one/a/deep/x.png", "one/b.png", "one/c/y.png", "two/z.png"]
    for seed, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        noise(seed=seed).save(name)
    for other in ["one/notes.txt", "one/c/film.gif", "one/.hidden"]:
        Path(other).write_text("BM is no picture")
    Path("one/c/loop").symlink_to("..")
    tmodel = relu([1, 3, 5, 7])
    result = systola("emulate", "-m", tmodel, "-i", "one,two", "-o", "y.npy", *QUARTER)
    assert "skipped 2 files in one" in result.stderr and result.stderr.count("skipped") == 1
    np.testing.assert_array_equal(np.load("y.npy"), np.concatenate([quartered(Image.open(name)) for name in names]))
    assert "skipped 2" in systola("compile", "-a", "pynqz1", "-m", "model.onnx", "--calibration", "one,two").stderr
    assert "named twice" in systola.refuses("emulate", "-m", tmodel, "-i", "two", "--draw", "two/z.png")


def test_subfolders_give_verify_its_labels(systola, fashion, root):
    labels = root / "demo/labels.txt"
    for number, name in enumerate(labels.read_text().split()):
        for folder in [f"named/{name.upper()}", f"numbered/{number}", f"ordered/n{number}"]:
            Path(folder).mkdir(parents=True)
            shutil.copy(root / f"demo/images/{name}.png", folder)
    verify = ["verify", "-a", "pynqz1", "-m", fashion, "--tolerance", "1", "--layer-runs", "1", "-i"]
    np.save("truth.npy", np.arange(10))
    given = systola(*verify, "ordered", "--labels", "truth.npy").stdout
    accuracy = next(line for line in given.splitlines() if "of 10)" in line)
    assert accuracy in systola(*verify, "named", "--labels", labels).stdout
    assert accuracy in systola(*verify, "numbered").stdout
    ordered = systola(*verify, "ordered").stdout
    assert accuracy in ordered and '"n9" is class 9' in ordered

    shutil.rmtree("ordered/n4")
    fewer = systola(*verify, "ordered")
    assert "9 subfolders give no labels" in fewer.stderr and "of 9)" not in fewer.stdout


def test_archives_and_stacked_samples(systola, relu):
    tmodel = relu([1, 40])
    x = np.arange(160, dtype=np.float32).reshape(4, 1, 40) / 4
    np.save("stacked.npy", x)
    np.savez("only.npz", x)
    np.savez_compressed("named.npz", other=x + 1, x=x)
    np.savez("fitting.npz", names=["a", "b"], labels=np.arange(4), samples=x[:, 0])
    for name in ["stacked.npy", "only.npz", "named.npz", "fitting.npz"]:
        np.testing.assert_array_equal(emulate(systola, tmodel, name), x[:, 0])
    verify = ["verify", "-a", "pynqz1", "-m", "model.onnx", "--calibration", "stacked.npy"]
    assert "(0 of 4)" in systola(*verify, "-i", "fitting.npz", "--labels", "fitting.npz").stdout

    np.savez("two.npz", a=x, b=x)
    assert '"a" [4,1,40], "b" [4,1,40], and several' in systola.refuses("emulate", "-m", tmodel, "-i", "two.npz")
    whole = Path("only.npz").read_bytes()
    for damaged in [whole[:-30], whole[:400] + b"?" + whole[401:]]:
        Path("only.npz").write_bytes(damaged)
        assert "only.npz is " in systola.refuses("emulate", "-m", tmodel, "-i", "only.npz")


def test_one_archive_holds_several_inputs(systola, save_model):
    tmodel = systola.compile(save_model([helper.make_node("Sub", ["a", "b"], ["y"])], {"a": [1, 2], "b": [1, 2]}, "y"))
    np.savez("both.npz", b=[[1, 2]], a=[[5, 3]])
    assert emulate(systola, tmodel, "both.npz").tolist() == [[4, 1]]
    np.savez("one.npz", a=[[5, 3]])
    assert 'no array "b"' in systola.refuses("emulate", "-m", tmodel, "-i", "one.npz")


def test_a_model_in_the_hugging_face_cache(systola, save_model):
    nodes = [helper.make_node("MatMul", ["x", "w"], ["y"])]
    model = onnx.load(save_model(nodes, {"x": [1, 2]}, "y", {"w": np.float32([[1, 2], [3, 4]])}))
    snapshot, blobs = Path("repo/snapshots/0a1b/onnx"), Path("repo/blobs")
    for folder in [snapshot, blobs, Path("other/blobs")]:
        folder.mkdir(parents=True)
    onnx.save(model, snapshot / "model.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    for name, blob in [("model.onnx", "1f"), ("weights", "2e")]:
        (snapshot / name).rename(blobs / blob)
        (snapshot / name).symlink_to(f"../../../blobs/{blob}")
    np.save("x.npy", [[1, 1]])
    assert emulate(systola, systola.compile(snapshot / "model.onnx"), "x.npy").tolist() == [[4, 6]]

    for elsewhere in ["other/blobs/2e", "repo/2e"]:
        shutil.copy(blobs / "2e", elsewhere)
        (snapshot / "weights").unlink()
        (snapshot / "weights").symlink_to(Path(elsewhere).resolve())
        assert "outside the model's folder" in systola.refuses("compile", "-a", "pynqz1", "-m", snapshot / "model.onnx")


def test_picture_options_are_kept_and_may_be_overridden(systola, relu):
    noise(14, 10).save("p.png")
    options = ["--image-size", "6", "--image-mean", "-1,-2,-3", *QUARTER, "--image-bgr"]
    plain = relu([1, 3, 5, 7])
    expected = emulate(systola, plain, "p.png", *options)
    in_rgb = emulate(systola, plain, "p.png", *options[:-1])
    kept = systola.compile("model.onnx", *options)
    assert json.loads(kept.with_suffix(".tmeta").read_text())["image"]["mean"] == [-1, -2, -3]
    np.testing.assert_array_equal(emulate(systola, kept, "p.png"), expected)
    np.testing.assert_array_equal(emulate(systola, kept, "p.png", "--image-bgr", "false"), in_rgb)
    assert "3 channels" in systola("compile", "-a", "pynqz1", "-m", "model.onnx", "--image-mean", "1,2").stderr


def test_a_list_may_join_a_folder_and_an_array_of_the_same_kind(systola, relu):
    tmodel = relu([1, 3, 5, 7])
    for folder in ["arrays", "pictures"]:
        Path(folder).mkdir()
    np.save("arrays/a.npy", np.full((1, 3, 5, 7), 1.0))
    np.savez("s.npz", x=np.full((1, 3, 5, 7), 2.0))
    noise().save("pictures/p.png")
    assert list(emulate(systola, tmodel, "arrays,s.npz")[:, 0, 0, 0]) == [1, 2]
    command = ["compile", "-a", "pynqz1", "-m", "model.onnx", "--calibration"]
    for samples in ["pictures,s.npz", "s.npz,pictures"]:
        assert "pictures/p.png is a picture, and s.npz is not" in systola.refuses(*command, samples)
    assert "cannot read misspelt: No such file" in systola.refuses(*command, "pictures,misspelt")
