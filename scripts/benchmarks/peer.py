"""Frames a second of the 8-bit core on the RTL, beside those that AMD publishes for its DPU."""

from dataclasses import dataclass

from benchmarks.runner import Runner, print_header, print_row

CNNS = ("resnet50", "resnet18", "mobilenetv2", "efficientnet_lite0", "yolov5n", "yolov4_tiny")
TRANSFORMERS = ("deit_tiny", "minilm")
BOARDS = ("pynqz1", "ultra96v2", "kv260")
ROWS = [
    (model, board)
    for model in CNNS + TRANSFORMERS
    for board in BOARDS
    if board != "pynqz1" or model not in ("yolov5n", *TRANSFORMERS)
]


@dataclass(frozen=True)
class Dpu:
    clock_mhz: int
    cycles: dict[str, int]


# From the throughput in the Vitis AI model zoo: the B1600 on the Ultra96, and the B4096 on the KV260.
DPUS = {
    "ultra96v2": Dpu(287, {"resnet50": 8_580_000, "resnet18": 3_690_000, "mobilenetv2": 2_110_000}),
    "kv260": Dpu(
        300,
        {
            "resnet50": 3_360_000,
            "resnet18": 1_250_000,
            "mobilenetv2": 890_000,
            "efficientnet_lite0": 1_230_000,
            "yolov5n": 2_180_000,
        },
    ),
}


def dpu_frames(model: str, board: str) -> str:
    dpu = DPUS.get(board)
    return f"{dpu.clock_mhz * 1e6 / dpu.cycles[model]:,.1f}" if dpu and model in dpu.cycles else ""


def report(runner: Runner) -> None:
    print_header(
        "Model",
        "Preset",
        "Cycles",
        "Frames a second, simulated",
        "The DPU's, published",
        "Utilization",
        "Estimate's error",
        "Instructions in the traffic",
        "Host, estimated",
    )
    for model, board in ROWS:
        if (case := runner.case(model)) is None:
            continue
        precision = "8" if model in CNNS else "auto"
        samples = ",".join(map(str, sorted(case.glob("calibration_*.npy")) or sorted(case.glob("input_*.npy"))))
        preset = f"{board}_int8"
        tmodel = runner.compile(case / "model.onnx", preset, "--calibration", samples, "--precision", precision).tmodel
        run = runner.report(tmodel)
        estimate = runner.report(tmodel, "--estimate")
        print_row(
            model,
            preset,
            f"{run['cycles']:,}",
            f"{run['frames_per_second']:,.1f}",
            dpu_frames(model, board),
            f"{run['utilization']:.1%}",
            f"{estimate['cycles'] / run['cycles'] - 1:+.1%}",
            f"{run['instruction_bytes'] / run['dram_bytes']:.1%}",
            f"{1e3 * sum(step.get('estimated_seconds', 0) for step in run['steps'] if step['on'] == 'host'):.0f} ms",
        )
