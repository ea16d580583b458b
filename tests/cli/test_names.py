"""Names that hold control characters, or that are not UTF-8, stay text wherever they are printed or written."""

import json
import os
import re
import shutil
import stat
from pathlib import Path

import numpy as np
import onnx
import pytest

# An escape code in both of its forms, and a line feed. Whatever follows that begins with the mark.
MARK = "ZQ"
NAME = f"a\x1b[2J\u009b\n{MARK}"
FILE = NAME + os.fsdecode(b"\xe9")
PRESETS = ["pynqz1", "pynqz1_int8"]


def check_text(text, origin):
    assert not re.search(f"[\0-\x09\x0b-\x1f\x7f-\x9f]|^{MARK}", text, re.MULTILINE), (origin, text[:2000])


@pytest.fixture
def run(systola):
    """Runs a command, whose output must be UTF-8 without control characters."""

    def checked(*arguments, status=0):
        result = systola(*arguments, status=status, encoding="utf-8")
        check_text(result.stdout, arguments)
        check_text(result.stderr, arguments)
        return result.stdout + result.stderr

    return checked


@pytest.fixture
def folder(root, fashion):
    """The demo, in which every file, tensor, layer and class has such a name."""
    folder = Path(FILE)
    (folder / "pictures").mkdir(parents=True)
    model = onnx.load(fashion)
    graph = model.graph
    for item in [*graph.input, *graph.output, *graph.initializer, *graph.value_info, *graph.node]:
        item.name = NAME + item.name
    for names in (names for node in graph.node for names in (node.input, node.output)):
        names[:] = [NAME + name for name in names]
    onnx.helper.set_model_props(model, {"names": json.dumps([f"{NAME}{index}" for index in range(10)])})
    (folder / f"{FILE}.onnx").write_bytes(model.SerializeToString())
    shutil.copy(root / "demo/images/bag.png", folder / f"pictures/{FILE}.png")
    (folder / f"pictures/{FILE}.txt").touch()
    (folder / "labels.txt").write_text("a\x1b[2J\u009b\n" * 10, encoding="utf-8")
    return folder


@pytest.mark.parametrize("preset", PRESETS)
def test_every_command_prints_and_writes_only_text(run, folder, root, preset):
    arch = shutil.copy(root / f"arch/{preset}.tarch", folder / f"{FILE}.tarch")
    out, pictures = folder / "out", folder / "pictures"
    model = ["-m", folder / f"{FILE}.onnx", "--calibration", pictures]
    tables = [f"--{table}-summary" for table in ["scheduler", "partitions", "strides", "instructions"]]
    listings = [
        "--print-ir",
        "graph,tiled,stages,machine,schedule,program",
        "--write-graph",
        "--write-program-assembly",
    ]
    run("compile", "-a", arch, *model, "-t", out, "-s", "-v", *tables, *listings)
    (tmodel,) = out.glob("*.tmodel")

    emulate = ["emulate", "-m", tmodel, "-i", pictures]
    run(*emulate)
    assert f"%1B[2J%C2%9B%0A{MARK}%E9.png: " in run(*emulate, "--top", 1, "--results", out / "results.json")
    run(*emulate, "--labels", folder / "labels.txt", "--results", out / "labelled.json", "--draw", out / "drawn.png")
    run(*emulate, "-o", out / "y.npy")
    np.save(out / "wrong.npy", np.ones((1, 10)))
    run(*emulate, "-c", out / "wrong.npy", status=3)
    run("verify", "-a", arch, *model, "-i", pictures, "--top", 1, "--tolerance", 1e-9, status=3)
    run("profile", "-m", tmodel, "--estimate", "-t", out, "--report", out / "r.json", "--timings", out / "t.csv")
    run("disassemble", "-m", tmodel)
    run("export-c", "-m", tmodel, "-t", out)
    run("rtl", "-a", arch, "-t", out / "core", "-s")
    run("rtl", "-a", arch, "-t", out / "project", "--board", "pynqz1")

    for path in out.rglob("*.*"):
        check_text(path.name, path)
        if path.suffix not in {".tprog", ".tdata", ".npy", ".png"}:
            check_text(path.read_text(encoding="utf-8"), path)
        if path.suffix == ".json":
            json.loads(path.read_text(encoding="utf-8"))


def test_explore_prints_and_writes_only_text(run, folder, root, save_model):
    arch = shutil.copy(root / "arch/pynqz1.tarch", folder / f"{FILE}.tarch")
    small = save_model([onnx.helper.make_node("Relu", ["x"], ["y"])], {"x": [1, 8]}, ["y"])
    model = Path(small).rename(folder / f"{FILE}.onnx")
    run("explore", "-m", model, "-a", arch, "--board", "pynqz1", "--kinds", "stock", "--estimate", "-t", folder / "out")
    written = list((folder / "out").iterdir())
    assert len(written) == 2
    for path in written:
        check_text(path.name + path.read_text(encoding="utf-8"), path)


def test_refusals_are_only_text(run, folder, fashion):
    run("compile", "-a", "pynqz1", "-m", fashion, "-t", folder)
    tmodel, pictures = folder / "fashion_onnx_pynqz1.tmodel", folder / "pictures"
    emulate = ["emulate", "-m", tmodel, "-i", pictures]
    uses = {
        "tarch": ["rtl", "-a"],
        "onnx": ["compile", "-a", "pynqz1", "-m"],
        "pb": ["compile", "-a", "pynqz1", "-m"],
        "tflite": ["compile", "-a", "pynqz1", "-m"],
        "tmodel": ["disassemble", "-m"],
        "txt": [*emulate, "--labels"],
        **{kind: emulate[:-1] for kind in ["npy", "npz", "csv", "png"]},
    }
    for kind, command in uses.items():
        path = folder / f"faulty.{kind}"
        assert MARK in run(*command, path, status=1)
        for contents in ["", NAME]:
            path.write_text(contents, encoding="utf-8")
            assert MARK in run(*command, path, status=1)
    assert MARK in run(*emulate, "-o", folder / "y.txt", status=1)
    assert MARK in run(*emulate, "-o", folder / "y.npy", "-c", folder / "y.npy", status=1)
    assert MARK in run("rtl", "-a", "pynqz1", "-t", folder / "labels.txt", status=1)
    assert MARK in run("rtl", "-a", FILE, status=1)
    assert MARK in run("simulate", *emulate[1:], "--verilog", pictures, status=1)
    tmodel.with_suffix(".tdata").write_bytes(b"")
    assert MARK in run(*emulate, status=1)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_compile_loses_nothing_that_its_folder_held(systola, fashion, preset):
    for name in ["模型.onnx", "分类.onnx"]:
        systola.compile(shutil.copy(fashion, name), arch=preset)
    files = set(Path("out").iterdir())
    assert {path.stem for path in files} == {f"模型_onnx_{preset}", f"分类_onnx_{preset}"}
    for path in files:
        path.chmod(0o600)
    Path("out/.systola-1-2-3.partial").touch()
    systola.compile("模型.onnx", arch=preset)
    assert set(Path("out").iterdir()) == files
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
