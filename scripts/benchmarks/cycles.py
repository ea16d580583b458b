"""Cycles on the RTL with the boards' memory, beside the compiler's estimates."""

from dataclasses import dataclass

from benchmarks.runner import Runner, print_header, print_row

# The model, the preset, and the clock in MHz. Each preset runs with the memory of the board that it is named after, at
# the clock that its design is built at. The last rows show what a faster clock loses to the same memory.
ROWS = [
    ("resnet20v2-cifar", "pynqz1", 50),
    ("resnet20v2-cifar", "ultra96v2", 100),
    ("resnet20v2-cifar", "zcu104", 100),
    ("resnet20v2-cifar", "pynqz1_ext", 50),
    ("resnet20v2-cifar", "ultra96v2_ext", 100),
    ("resnet20v2-cifar", "zcu104_ext", 100),
    ("resnet50", "ultra96v2_ext", 100),
    ("yolov4_tiny", "ultra96v2_ext", 100),
    ("mobilenetv2", "ultra96v2_ext", 100),
    ("resnet50", "ultra96v2_ext", 250),
    ("mobilenetv2", "ultra96v2_ext", 250),
]

CAVEAT = "Counted on the RTL with a model of each board's memory. Not measured on a board."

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


def measure(runner: Runner, model: str, preset: str, clock: int) -> Measurement | None:
    case = runner.case(model)
    if case is None:
        return None
    samples = next(case.glob("calibration_0.npy"), case / "input_0.npy")
    calibration = ["--calibration", samples] if preset.endswith("_ext") else []
    tmodel = runner.compile(case / "model.onnx", preset, "--clock", clock, *calibration).tmodel
    cycles, utilization, states = runner.profile(tmodel)
    waits = {heading: sum(states[name] for name in names) for heading, names in WAITS.items()}
    estimate = runner.profile(tmodel, "--estimate")[0]
    return Measurement(f"{model}, {preset}, {clock} MHz", cycles, estimate, utilization, waits)


def report(runner: Runner) -> list[Measurement]:
    print_header("Model, architecture, clock", "Cycles", "Frames a second", "Utilization", "Estimate's error", *WAITS)
    rows = []
    for model, preset, clock in ROWS:
        if row := measure(runner, model, preset, clock):
            rows.append(row)
            waits = (f"{cycles:,}" for cycles in row.waits.values())
            frames = f"{clock * 1e6 / row.cycles:,.1f}"
            error = f"{row.estimate / row.cycles - 1:+.1%}"
            print_row(row.label, f"{row.cycles:,}", frames, f"{row.utilization:.1%}", error, *waits)
    print(f"\n{CAVEAT}")
    return rows
