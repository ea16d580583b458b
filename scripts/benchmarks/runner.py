"""Runs the systola command and measures what it used."""

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PRESETS = Path(__file__).resolve().parents[2] / "arch"


@dataclass(frozen=True)
class Usage:
    wall_seconds: float
    processor_seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Compiled:
    tmodel: Path
    usage: Usage


@dataclass(frozen=True)
class Runner:
    tool: Path
    work: Path
    folders: list[Path]

    def case(self, name: str) -> Path | None:
        """The folder of this name that holds model.onnx and input_0.npy, if the user has one."""
        return next((folder / name for folder in self.folders if (folder / name).is_dir()), None)

    def run(self, *arguments: object) -> Usage:
        # A child's peak memory starts from its parent's, so a small parent has to measure it.
        used = self.work / "used.txt"
        command = ["time", "--format=%U %S %M", f"--output={used}", str(self.tool), *map(str, arguments)]
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if done.returncode:
            raise SystemExit(f"systola {arguments[0]} failed:\n{done.stderr}")
        user, system, peak = used.read_text().split()
        return Usage(seconds, float(user) + float(system), int(peak) * 1024)

    def compile(self, model: Path, preset: str, *options: object) -> Compiled:
        """For the preset's board, unless the options say otherwise. The artifacts last until the next compile."""
        target = self.work / "artifacts"
        for old in target.glob("*"):
            old.unlink()
        architecture = PRESETS / f"{preset}.tarch"
        usage = self.run("compile", "-m", model, "-a", architecture, "-t", target, *options)
        return Compiled(next(target.glob("*.tmodel")), usage)

    def report(self, tmodel: Path, *options: object) -> dict[str, Any]:
        """What `profile` reports."""
        path = self.work / "report.json"
        self.run("profile", "-m", tmodel, "-t", self.work, "--report", path, *options)
        return dict(json.loads(path.read_text()))

    def profile(self, tmodel: Path, *options: object) -> tuple[int, float, dict[str, int]]:
        """The cycles, the utilization, and the array's cycles by what it did in them."""
        report = self.report(tmodel, *options)
        return report["cycles"], report["utilization"], report["total"]["array_cycles"]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))
