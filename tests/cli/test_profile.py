"""profile, and its report in a real browser."""

import csv
import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

MARKUP = "</title></svg><img src=x onerror='document.title=1'>&amp;\""

# Leaves what the browser made of the page as the page's only text.
INSPECT = """<script>onload = () => {
  const all = selector => [...document.querySelectorAll(selector)];
  document.body.textContent = JSON.stringify({
    title: document.title,
    images: all("img").length,
    cells: all("td:first-child").map(cell => cell.textContent),
    tips: all("svg title").map(tip => tip.textContent),
    charts: Object.fromEntries(all("svg").map(chart => [chart.id, Math.max(
      ...all(`#${chart.id} path[fill], #${chart.id} circle`).map(shape => shape.getBoundingClientRect().height))])),
  });
}</script>"""


def profile(systola, model, *arguments):
    printed = systola("profile", "-m", model, "-t", "profile", "--report", "report.json", *arguments).stdout
    return printed, json.loads(Path("report.json").read_text())


def test_layers_add_up_to_the_simulated_run(systola, fashion, root):
    model = systola.compile(fashion)
    printed, report = profile(systola, model, "--timings", "timings.csv")
    systola("simulate", "-m", model, "-i", min((root / "demo/images").glob("*.png")), "--report", "simulated.json")
    assert report["cycles"] == json.loads(Path("simulated.json").read_text())["cycles"]
    assert sum(layer["cycles"] for layer in report["layers"]) == report["cycles"]
    assert sum(report["total"]["array_cycles"].values()) == report["cycles"]
    assert all(layer["name"] in printed for layer in report["layers"])
    assert "estimate" not in printed

    timings = list(csv.DictReader(Path("timings.csv").read_text().splitlines()))
    events = json.loads(Path("profile", model.stem + ".trace.json").read_text())["traceEvents"]
    tracks = {event["args"]["name"]: event["tid"] for event in events if event["name"] == "thread_name"}
    starts = [event["ts"] for event in events if event["ph"] == "X" and event["tid"] == tracks["array"]]
    assert starts == [int(row["start"]) for row in timings if row["unit"] == "array"]


def test_an_estimate_says_so_and_needs_no_verilator(systola, fashion, monkeypatch):
    model = systola.compile(fashion)
    monkeypatch.setenv("PATH", "")
    printed, report = profile(systola, model, "--estimate")
    assert "by estimate" in printed
    assert report["estimate"]
    assert sum(layer["cycles"] for layer in report["layers"]) == report["cycles"]


def test_no_table_passes_full_utilization(systola, save_model):
    """Most tiles of the second layer are zeros, and the pooling before it is still under way when it starts."""
    weights = np.zeros((32, 32, 3, 3), np.float32)
    weights[:8, :8] = 0.125
    nodes = [
        helper.make_node("MaxPool", ["x"], ["pooled"], kernel_shape=[2, 2], strides=[2, 2]),
        helper.make_node("Conv", ["pooled", "w"], ["y"]),
    ]
    model = save_model(nodes, {"x": [1, 32, 64, 64]}, ["y"], {"w": weights})
    summary = systola("compile", "-a", "pynqz1_ext", "-m", model, "-s").stdout
    printed, report = profile(systola, "model_onnx_pynqz1_ext.tmodel", "--estimate")
    assert report["macs"] == 30 * 30 * weights.size
    assert report["made_products"] == report["macs"] / 16
    assert report["utilization"] == pytest.approx(report["made_products"] / 64 / report["cycles"])
    assert 50 < max(float(share) for share in re.findall(r"([\d.]+)%", summary + printed)) <= 100


def test_shows_the_window_engine_of_the_8_bit_core(systola, save_model):
    random = np.random.default_rng(1)
    weights = {
        "w": random.normal(0, 0.2, (48, 24, 1, 1)).astype(np.float32),
        "d": random.normal(0, 0.2, (48, 1, 3, 3)).astype(np.float32),
    }
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["wide"]),
        helper.make_node("Relu", ["wide"], ["positive"]),
        helper.make_node("Conv", ["positive", "d"], ["y"], group=48),
    ]
    source = save_model(nodes, {"x": [1, 24, 12, 12]}, ["y"], weights)
    tables = [f"--{name}-summary" for name in ("scheduler", "partitions", "strides", "instructions")]
    summary = systola("compile", "-a", "pynqz1_int8", "-m", source, "-s", *tables).stdout
    assert all(word in summary for word in ("Window engine", "Filter", "Load from DRAM1"))
    model = Path("model_onnx_pynqz1_int8.tmodel")
    assert "obeys every rule" in systola("disassemble", "-m", model, "--check").stdout

    printed, report = profile(systola, model, "--estimate")
    kinds = {kind["kind"]: kind for kind in report["kinds"]}
    assert kinds["convolution 1x1"]["macs"] == 144 * 48 * 24
    assert kinds["depthwise 3x3"]["macs"] == 100 * 48 * 9
    assert kinds["depthwise 3x3"]["main_cause"] == "window engine"
    assert sum(kind["cycles"] for kind in report["kinds"]) == report["cycles"]
    assert report["utilization"] == pytest.approx(report["macs"] / (24 * 24 + 4 * 24) / report["cycles"])
    assert "depthwise 3x3" in printed


def seen_in_chromium(page):
    browser = shutil.which("chromium")
    if not browser or subprocess.run([browser, "--version"], capture_output=True, check=False).returncode:
        pytest.skip("Chromium is not installed")
    # Without the page's ban on scripts, only its escaping keeps a name from running.
    copy = Path("copy.html").resolve()
    copy.write_text(re.sub("<meta http-equiv.*", "", page.read_text()) + INSPECT)
    options = ["--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=browser"]
    dom = subprocess.run([browser, *options, "--dump-dom", copy.as_uri()], capture_output=True, text=True, check=True)
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom.stdout, re.DOTALL)[1]))


def test_the_report_draws_its_charts_and_keeps_names_as_text(systola, save_model):
    node = helper.make_node("Conv", ["x", "w"], ["y"], name=MARKUP)
    weights = np.full((8, 8, 3, 3), 0.125, np.float32)
    model = systola.compile(save_model([node], {"x": [1, 8, 24, 24]}, ["y"], {"w": weights}))
    profile(systola, model, "--estimate")
    seen = seen_in_chromium(Path("profile", model.stem + ".html"))
    assert (seen["title"], seen["images"]) == (model.stem, 0)
    assert MARKUP in seen["cells"]
    assert any(tip.startswith(MARKUP) for tip in seen["tips"])
    assert set(seen["charts"]) == {"timeline", "roofline", "memory"}
    assert all(height > 2 for height in seen["charts"].values())
