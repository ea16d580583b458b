"""The camera's loop against OpenCV, and the memory that a folder of pictures takes."""

import time
from pathlib import Path

import cv2
import numpy as np
import onnx
import systola
from onnx import TensorProto, helper, numpy_helper

from benchmarks.runner import Runner, print_header
from benchmarks.speed import MEGABYTE, print_ratio

PRESETS = ("ultra96v2_int8", "ultra96v2_ext")
SIDE = 640
FRAMES = 16


def write_stem(path: Path, side: int) -> Path:
    """The first layer of YOLOv8n, which decides how a frame is packed, and a pooling that keeps the output small."""
    weights = np.random.default_rng(0).normal(0, 0.2, (16, 3, 3, 3)).astype(np.float32)
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["sums"], strides=[2, 2], pads=[1] * 4),
        helper.make_node("Relu", ["sums"], ["features"]),
        helper.make_node("MaxPool", ["features"], ["y"], kernel_shape=[2, 2], strides=[16, 16]),
    ]
    image = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, side, side])
    output = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "stem", [image], [output], [numpy_helper.from_array(weights, "w")])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return path


def write_pictures(folder: Path, count: int) -> Path:
    folder.mkdir()
    random = np.random.default_rng(0)
    for number in range(count):
        blobs = random.integers(0, 256, (12, 16, 3), np.uint8)
        cv2.imwrite(str(folder / f"{number}.jpg"), cv2.resize(blobs, (320, 240), interpolation=cv2.INTER_CUBIC))
    return folder


def time_frames(session: systola.Session, width: int, height: int) -> tuple[float, float]:
    """The best times, ours and OpenCV's by turns. Both fill the whole input, and we also average when we shrink."""
    frame = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    ours, theirs = [], []
    for _ in session.stream([frame] * FRAMES, bgr=True):
        ours.append(session.step_times["pack"] + session.step_times["host before"])
        start = time.perf_counter()
        cv2.dnn.blobFromImage(cv2.resize(frame, (SIDE, SIDE)), 1 / 255, swapRB=True)
        theirs.append(time.perf_counter() - start)
    return min(ours), min(theirs)


def report_frames(runner: Runner) -> None:
    cv2.setNumThreads(1)
    model, samples = write_stem(runner.work / "stem.onnx", SIDE), write_pictures(runner.work / "two", 2)
    for preset in PRESETS:
        session = systola.Session(runner.compile(model, preset, "--calibration", samples).tmodel)
        for width, height in ((640, 480), (1280, 720), (1920, 1080)):
            ours, theirs = time_frames(session, width, height)
            print_ratio(f"Resize and pack {width}x{height} for {preset} / OpenCV", 1e3 * ours, 1e3 * theirs, "ms")


def report_memory(runner: Runner) -> None:
    model = write_stem(runner.work / "stem.onnx", 160)
    folders = [write_pictures(runner.work / str(count), count) for count in (600, 60)]
    for preset in PRESETS:
        peaks: dict[str, list[float]] = {"Calibrate": [], "Emulate": [], "Verify": []}
        for folder in folders:
            compiled = runner.compile(model, preset, "--calibration", folder)
            emulated = runner.run("emulate", "-m", compiled.tmodel, "-i", folder, "-o", runner.work / "y.npy")
            verified = runner.run("verify", "-m", model, "-a", preset, "--calibration", folders[1], "-i", folder)
            for sizes, usage in zip(peaks.values(), (compiled.usage, emulated, verified)):
                sizes.append(usage.peak_bytes / MEGABYTE)
        for what, (many, few) in peaks.items():
            print_ratio(f"{what} on {preset}: memory for 600 pictures / for 60", many, few, "MB")


def report(runner: Runner) -> None:
    print_header("Measure", "Ours", "Reference", "Ratio")
    report_frames(runner)
    report_memory(runner)
