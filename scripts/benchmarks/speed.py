"""The tools' speed, as ratios to a reference that is measured in the same run. Each time is the best of a few."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from benchmarks.runner import Runner, Usage, print_header, print_row

REPEATS = 3
MEGABYTE = 10**6


def best_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(REPEATS))


def best_compile(runner: Runner, model: Path) -> Usage:
    return min((runner.compile(model, "ultra96v2_ext").usage for _ in range(REPEATS)), key=lambda u: u.wall_seconds)


def print_ratio(what: str, ours: float, reference: float, limit: float, unit: str = "s") -> None:
    print_row(what, f"{ours:.4g} {unit}", f"{reference:.4g} {unit}", f"{ours / reference:.2f}", limit)


def write_chain(path: Path, layers: int, height: int) -> Path:
    """3x3 convolutions of 64 channels, each with a Relu."""
    random = np.random.default_rng(0)
    nodes, weights = [], []
    for i in range(layers):
        weights.append(numpy_helper.from_array(random.normal(0, 0.05, (64, 64, 3, 3)).astype(np.float32), f"w{i}"))
        nodes.append(helper.make_node("Conv", [f"x{i}", f"w{i}"], [f"sum{i}"], pads=[1] * 4))
        nodes.append(helper.make_node("Relu", [f"sum{i}"], [f"x{i + 1}"]))
    ends = [helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [1, 64, height, 56]) for i in (0, layers)]
    graph = helper.make_graph(nodes, "chain", ends[:1], ends[1:], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return path


def report_growth(runner: Runner) -> None:
    layers, height = 20, 56
    path = runner.work / "chain.onnx"
    base = best_compile(runner, write_chain(path, layers, height))
    for what, size in (("layers", (10 * layers, height)), ("pixels", (layers, 10 * height))):
        grown = best_compile(runner, write_chain(path, *size))
        print_ratio(f"Compile time at ten times the {what}", grown.wall_seconds, base.wall_seconds, 10)
        peaks = grown.peak_bytes / MEGABYTE, base.peak_bytes / MEGABYTE
        print_ratio(f"Compile memory at ten times the {what}", *peaks, 10, "MB")


def report_resnet50(runner: Runner, case: Path) -> None:
    model, image = case / "model.onnx", case / "input_0.npy"
    usage = best_compile(runner, model)
    opening = best_seconds(lambda: onnxruntime.InferenceSession(model))
    print_ratio("Compile resnet50 / onnxruntime opens it", usage.wall_seconds, opening, 10)
    print_ratio("Its peak memory / 1 GB", usage.peak_bytes / MEGABYTE, 1000, 1, "MB")

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    feed = {session.get_inputs()[0].name: np.load(image)}
    inference = best_seconds(lambda: session.run(None, feed))
    for preset, limit in (("ultra96v2_ext", 10), ("ultra96v2", 30)):
        command = ("emulate", "-m", runner.compile(model, preset).tmodel, "-i", image, "-o", runner.work / "y.npy")
        seconds = min(runner.run(*command).wall_seconds for _ in range(REPEATS))
        print_ratio(f"Emulate resnet50 on {preset} / onnxruntime on one thread", seconds, inference, limit)


def report_spreading(runner: Runner, case: Path) -> None:
    images = runner.work / "images.npy"
    np.save(images, np.concatenate([np.load(case / "input_0.npy")] * 8))
    tmodel = runner.compile(case / "model.onnx", "ultra96v2").tmodel
    usage = runner.run("emulate", "-m", tmodel, "-i", images, "-o", runner.work / "y.npy")
    what = "Emulate eight runs of resnet50 / their processor time"
    print_ratio(what, usage.wall_seconds, usage.processor_seconds, 0.6)


def report_simulation(runner: Runner, case: Path, program: Path, verilog: Path) -> None:
    """The first of the repeats builds each simulator, so the best time leaves that out."""
    ours = ("-m", runner.compile(case / "model.onnx", "zcu104", "-d", 128).tmodel, "-i", case / "input_0.npy")
    theirs = ("-m", next(program.glob("*.tmodel")), "-i", program / "input.csv", "--verilog", verilog)
    seconds = [min(runner.run("simulate", *args).wall_seconds for _ in range(REPEATS)) for args in (ours, theirs)]
    print_ratio("Simulate resnet20v2-cifar on zcu104 / Tensil's program on its Verilog", seconds[0], seconds[1], 0.5)


def report(runner: Runner, peer: list[Path] | None) -> None:
    print_header("Measure", "Ours", "Reference", "Ratio", "Limit")
    report_growth(runner)
    if case := runner.case("resnet50"):
        report_resnet50(runner, case)
        report_spreading(runner, case)
    if peer and (case := runner.case("resnet20v2-cifar")):
        report_simulation(runner, case, *peer)
