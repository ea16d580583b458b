"""The tools' speed, as ratios to a reference that is measured in the same run. Each time is the best of a few."""

import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
from onnxruntime.quantization import QuantType, quantize_static

from benchmarks.runner import Runner, Usage, print_header, print_row

REPEATS = 3
MEGABYTE = 10**6


def one_thread_session(model: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)


def best_seconds(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    def once() -> float:
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(REPEATS))


def best_compile(runner: Runner, model: Path) -> Usage:
    return min((runner.compile(model, "ultra96v2_ext").usage for _ in range(REPEATS)), key=lambda u: u.wall_seconds)


def print_ratio(what: str, ours: float, reference: float, unit: str = "s") -> None:
    print_row(what, f"{ours:.4g} {unit}", f"{reference:.4g} {unit}", f"{ours / reference:.2f}")


def report_resnet50(runner: Runner, case: Path) -> None:
    model, image = case / "model.onnx", case / "input_0.npy"
    usage = best_compile(runner, model)
    opening = best_seconds(lambda: onnxruntime.InferenceSession(model))
    print_ratio("Compile resnet50 / onnxruntime opens it", usage.wall_seconds, opening)
    print_row("Its peak memory", f"{usage.peak_bytes / MEGABYTE:.4g} MB", "", "")

    session = one_thread_session(model)
    feed = {session.get_inputs()[0].name: np.load(image)}
    inference = best_seconds(lambda: session.run(None, feed))
    for preset in ("ultra96v2_ext", "ultra96v2"):
        command = ("emulate", "-m", runner.compile(model, preset).tmodel, "-i", image, "-o", runner.work / "y.npy")
        seconds = min(runner.run(*command).wall_seconds for _ in range(REPEATS))
        print_ratio(f"Emulate resnet50 on {preset} / onnxruntime on one thread", seconds, inference)


def report_int8(runner: Runner, case: Path) -> None:
    """By processor time, so that it does not matter how many threads either side uses."""
    model, image = case / "model.onnx", np.load(case / "input_0.npy")
    pictures = np.random.default_rng(0).normal(0, 1, (63, *image.shape[1:])).astype(np.float32)
    samples = runner.work / "samples.npy"
    np.save(samples, pictures)
    session = one_thread_session(model)
    name = session.get_inputs()[0].name
    feeds = iter({name: picture[None]} for picture in pictures)
    reader = SimpleNamespace(get_next=lambda: next(feeds, None))
    start = time.process_time()
    quantize_static(model, runner.work / "int8.onnx", reader, per_channel=True, activation_type=QuantType.QUInt8)
    theirs = time.process_time() - start
    for precision in ("auto", "8"):
        compiled = runner.compile(model, "ultra96v2_int8", "--calibration", samples, "--precision", precision)
        what = f"Compile resnet50 on 63 pictures at precision {precision} / onnxruntime's quantize_static"
        print_ratio(what, compiled.usage.processor_seconds, theirs)

    # The difference leaves out loading the model, as the reference does.
    seconds = []
    for runs in (1, 17):
        np.save(samples, pictures[:runs])
        command = ("emulate", "-m", compiled.tmodel, "-i", samples, "-o", runner.work / "y.npy")
        seconds.append(min(runner.run(*command).processor_seconds for _ in range(REPEATS)))
    inference = best_seconds(lambda: session.run(None, {name: image}), time.process_time)
    what = "Emulate resnet50 on ultra96v2_int8 / onnxruntime on one thread"
    print_ratio(what, (seconds[1] - seconds[0]) / 16, inference)


def report_spreading(runner: Runner, case: Path) -> None:
    images = runner.work / "images.npy"
    np.save(images, np.concatenate([np.load(case / "input_0.npy")] * 8))
    tmodel = runner.compile(case / "model.onnx", "ultra96v2").tmodel
    usage = runner.run("emulate", "-m", tmodel, "-i", images, "-o", runner.work / "y.npy")
    what = "Emulate eight runs of resnet50 / their processor time"
    print_ratio(what, usage.wall_seconds, usage.processor_seconds)


def report_simulation(runner: Runner, case: Path, program: Path, verilog: Path) -> None:
    """The first of the repeats builds each simulator, so the best time leaves that out."""
    ours = ("-m", runner.compile(case / "model.onnx", "zcu104", "-d", 128).tmodel, "-i", case / "input_0.npy")
    theirs = ("-m", next(program.glob("*.tmodel")), "-i", program / "input.csv", "--verilog", verilog)
    seconds = [min(runner.run("simulate", *args).wall_seconds for _ in range(REPEATS)) for args in (ours, theirs)]
    print_ratio("Simulate resnet20v2-cifar on zcu104 / Tensil's program on its Verilog", seconds[0], seconds[1])


def report(runner: Runner, peer: list[Path] | None) -> None:
    print_header("Measure", "Ours", "Reference", "Ratio")
    if case := runner.case("resnet50"):
        report_resnet50(runner, case)
        report_int8(runner, case)
        report_spreading(runner, case)
    if peer and (case := runner.case("resnet20v2-cifar")):
        report_simulation(runner, case, *peer)
