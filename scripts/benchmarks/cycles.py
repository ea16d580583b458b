"""Cycles on the RTL beside their targets and the compiler's estimates."""

from dataclasses import dataclass

from benchmarks.runner import Runner, print_header, print_row

LATENCY = 32
SLOW_LATENCY = 100

TARGETS = [
    ("resnet20v2-cifar", "pynqz1", 1_045_000),
    ("resnet20v2-cifar", "ultra96v2", 320_000),
    ("resnet20v2-cifar", "zcu104", 130_000),
    ("resnet20v2-cifar", "pynqz1_ext", 1_020_000),
    ("resnet20v2-cifar", "ultra96v2_ext", 267_000),
    ("resnet20v2-cifar", "zcu104_ext", 105_000),
    ("resnet50", "ultra96v2_ext", 16_600_000),
    ("yolov4_tiny", "ultra96v2_ext", 13_400_000),
    ("mobilenetv2", "ultra96v2_ext", 2_850_000),
]

# The report's names for what the array waited for, under the headings that the table and the plot use.
WAITS = {
    "DRAM0": ("dram0_read", "dram0_write"),
    "Weights": ("weights", "dram1_read", "dram1_write"),
    "Vector unit": ("vector",),
    "Decoder": ("no_instruction",),
}


@dataclass(frozen=True)
class Measurement:
    label: str
    cycles: int
    estimate: int
    utilization: float
    waits: dict[str, int]


def measure(runner: Runner, model: str, preset: str, latency: int) -> Measurement | None:
    case = runner.case(model)
    if case is None:
        return None
    samples = next(case.glob("calibration_0.npy"), case / "input_0.npy")
    calibration = ["--calibration", samples] if preset.endswith("_ext") else []
    tmodel = runner.compile(case / "model.onnx", preset, "--dram-latency", latency, *calibration).tmodel
    cycles, utilization, states = runner.profile(tmodel)
    waits = {heading: sum(states[name] for name in names) for heading, names in WAITS.items()}
    return Measurement(f"{model}, {preset}", cycles, runner.profile(tmodel, "--estimate")[0], utilization, waits)


def report(runner: Runner) -> list[Measurement]:
    print_header("Model, architecture", "Cycles", "Target", "Utilization", "Estimate's error", *WAITS)
    rows = []
    for model, preset, target in TARGETS:
        if row := measure(runner, model, preset, LATENCY):
            rows.append(row)
            waits = (f"{cycles:,}" for cycles in row.waits.values())
            error = f"{row.estimate / row.cycles - 1:+.1%}"
            print_row(row.label, f"{row.cycles:,}", f"{target:,}", f"{row.utilization:.1%}", error, *waits)
    if slow := measure(runner, "resnet50", "ultra96v2_ext", SLOW_LATENCY):
        usual = next(row for row in rows if row.label == slow.label)
        print(f"\nAt latency {SLOW_LATENCY}, {slow.label}: {slow.cycles:,} ({slow.cycles / usual.cycles - 1:+.2%})")
    return rows
