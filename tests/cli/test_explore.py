import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np


def test_writes_an_architecture_that_keeps_its_promise(systola, fashion):
    printed = systola("explore", "-m", fashion, "--board", "pynqz1", "--extended", "false", "-t", "out").stdout
    cycles = int(re.search(r"takes ([\d,]+) cycles", printed)[1].replace(",", ""))
    assert float(re.search(r"([\d.]+) times the speed of pynqz1", printed)[1]) > 1

    tarch = "out/fashion_pynqz1.tarch"
    systola("rtl", "-a", tarch, "--board", "pynqz1", "-t", "hardware")
    np.save("x.npy", np.zeros((1, 1, 28, 28), np.float32))
    systola("simulate", "-m", systola.compile(fashion, arch=tarch), "-i", "x.npy", "--report", "report.json")
    assert json.loads(Path("report.json").read_text())["cycles"] == cycles


def test_estimates_for_several_models_and_boards_and_draws_them(systola, relu, fashion):
    relu([1, 64])
    odd = Path("<a&b>.onnx")
    odd.write_bytes(Path("model.onnx").read_bytes())
    arguments = ["-m", fashion, "-m", odd, "--board", "pynqz1,ultra96v2", "--kinds", "8-bit", "--estimate"]
    printed = systola("explore", *arguments).stdout
    assert printed.count("By the estimate") == 4 and "On the RTL" not in printed
    for board in ("pynqz1", "ultra96v2"):
        assert printed.count(f"times the speed of {board}_int8") == 2
        systola("rtl", "-a", f"fashion_and_1_more_{board}.tarch", "--board", board, "-t", board)

    plot = ElementTree.parse("fashion_and_1_more_pynqz1_ultra96v2.svg")
    texts = {element.text for element in plot.iterfind(".//{*}text")}
    assert {"fashion, <a&b> (geometric mean)", "pynqz1", "ultra96v2", "ultra96v2_ext", "ultra96v2_int8"} <= texts


def test_names_the_boards(systola, fashion):
    message = systola.refuses("explore", "-m", fashion, "--board", "zed", status=2)
    assert "pynqz1, pynqz2, ultra96v2, kv260, zcu104" in message
