import json
import re
from pathlib import Path

import numpy as np


def test_writes_an_architecture_that_keeps_its_promise(systola, fashion):
    printed = systola("explore", "-m", fashion, "--board", "pynqz1", "-t", "out").stdout
    cycles = int(re.search(r"takes ([\d,]+) cycles", printed)[1].replace(",", ""))
    assert float(re.search(r"([\d.]+) times the speed of pynqz1", printed)[1]) > 1

    tarch = "out/fashion_pynqz1.tarch"
    systola("rtl", "-a", tarch, "--board", "pynqz1", "-t", "hardware")
    np.save("x.npy", np.zeros((1, 1, 28, 28), np.float32))
    systola("simulate", "-m", systola.compile(fashion, arch=tarch), "-i", "x.npy", "--report", "report.json")
    assert json.loads(Path("report.json").read_text())["cycles"] == cycles


def test_names_the_boards(systola, fashion):
    message = systola.refuses("explore", "-m", fashion, "--board", "zed", status=2)
    assert "pynqz1, pynqz2, ultra96v2, kv260, zcu104" in message
