"""Synthesizes the cores that tests/rtl/resources.json lists, and writes what they take into that file."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from .paths import find_paths, print_paths
from .yosys import Design, print_resources, read_design, synthesize

FIGURES = Path("tests/rtl/resources.json")


def sizes(logic: dict[str, float], rams: dict[str, float]) -> dict[str, float]:
    return {
        "luts": logic["logic LUTs"] + logic["memory LUTs"],
        "dsps": logic["DSPs"],
        "block_rams": rams["36 Kb block RAMs"],
        "ultra_rams": rams["UltraRAMs"],
    }


def measure_int8(design: Design, family: str, work: Path) -> dict[str, float]:
    resources = synthesize(design, family, work, then=["write_json netlist.json"])
    print_resources(design, family, resources)
    paths = find_paths(work / "netlist.json")
    print_paths(paths)
    return sizes(resources, resources) | {
        "flip_flops": resources["flip-flops"],
        "lut_levels": max(path.levels for path in paths.deepest.values()),
        "double_clock_lut_levels": max(path.levels for clocks, path in paths.deepest.items() if "clock_2x" in clocks),
    }


def measure(core: dict[str, Any], tool: Path, work: Path) -> dict[str, float]:
    options = ["-a", core["architecture"], "-d", str(core["axi_width_bits"])]
    if core["use_ultra_ram"]:
        options.append("--use-xilinx-ultra-ram")
    subprocess.run([tool, "rtl", "-t", work / "core", *options], check=True, stdout=subprocess.DEVNULL)
    design = read_design(work / "core")
    if family := design.family():
        return measure_int8(design, family, work)
    # Yosys packs adders into DSPs only for the 7 series, so another family gives just the RAMs.
    logic = rams = synthesize(design, "xc7", work)
    print_resources(design, "xc7", logic)
    if core["ram_family"] != "xc7":
        rams = synthesize(design, core["ram_family"], work, memories_only=True)
        print_resources(design, core["ram_family"], rams)
    return sizes(logic, rams)


def main() -> None:
    cores = json.loads(FIGURES.read_text())
    parser = argparse.ArgumentParser(prog="scripts/measure-resources", description=__doc__)
    parser.add_argument("--tool", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(cores)} (default: all)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in cores]:
        parser.error(f"{FIGURES} has no core {unknown[0]!r}; add it there, or name one of {', '.join(cores)}")

    for name in arguments.names or cores:
        with tempfile.TemporaryDirectory() as work:
            cores[name]["measured"] = measure(cores[name], arguments.tool, Path(work))
        # After each, since a large core takes long.
        FIGURES.write_text(json.dumps(cores, indent=2) + "\n")


if __name__ == "__main__":
    main()
