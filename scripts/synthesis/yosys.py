"""Synthesizes a folder of Verilog with Yosys, and counts what the netlist takes."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

SYNTHESIS = {
    "xc7": "synth_xilinx -family xc7 -flatten -noiopad -noclkbuf",
    "xcup": "synth_xilinx -family xcup -uram -flatten -noiopad -noclkbuf",
    "ecp5": "synth_ecp5",
}

DSP_DECLARATIONS = Path(__file__).with_name("dsps.sv")
# The 8-bit core marks the modules that it repeats for each lane.
LANE_MARK = "verilator no_inline_module"

# For each resource, how much of it each kind of cell takes.
RESOURCES: dict[str, dict[str, float]] = {
    "logic LUTs": {r"LUT[1-6]|INV": 1, "CCU2C": 2},
    "memory LUTs": {
        r"SRL16E|SRLC32E|RAM(32|64)X1S": 1,
        r"RAM(32|64)X1D|RAM128X1S": 2,
        r"RAM(32|64)M|RAM128X1D|RAM256X1S": 4,
        r"RAM32M16|RAM64M8|RAM256X1D|RAM512X1S|RAM32X16DR8|RAM64X8SW": 8,
        "TRELLIS_DPR16X4": 6,
    },
    "flip-flops": {r"FD[RSCP]E|TRELLIS_FF": 1},
    "DSPs": {r"DSP48E[12]|MULT18X18D": 1},
    "36 Kb block RAMs": {r"RAMB36E[12]": 1, r"RAMB18E[12]|DP16KD|PDPW16KD": 0.5},
    "UltraRAMs": {"URAM288": 1},
}


def reads_system_verilog(yosys: str) -> bool:
    """Before 0.69 Yosys has no read_slang, and its other front end misreads the core."""
    return "--top" in subprocess.run([yosys, "-p", "help read_slang"], capture_output=True, text=True).stdout


def find_tool(name: str) -> str:
    """A native build if there is one, since it is faster than the one from PyPI."""
    tool = shutil.which(name)
    if tool is None or (name == "yosys" and not reads_system_verilog(tool)):
        tool = shutil.which(f"yowasp-{name}")
    if tool is None:
        sys.exit(f"there is no recent {name} on the PATH; install one with: pip install yowasp-{name}")
    return tool


def run(tool: str, arguments: list[str], work: Path) -> str:
    # Through the tool's own option, since the Yosys from PyPI prints nothing more once it has run ABC.
    log = work / f"{tool}.log"
    log.write_text("")
    command = [find_tool(tool), "-q", "-l", log.name, *arguments]
    status = subprocess.run(command, cwd=work, capture_output=True, text=True, errors="replace", check=False)
    text = log.read_text(errors="replace")
    if status.returncode != 0:
        sys.exit("\n".join([f"{tool} failed:", *(text + status.stderr).splitlines()[-20:]]))
    return text


@dataclass(frozen=True)
class Design:
    sources: list[Path]
    top: str

    def family(self) -> str | None:
        """The family whose DSPs the design instantiates, if it does."""
        found = (re.search(r"\bDspGeneration = (\d)", source.read_text(errors="replace")) for source in self.sources)
        return next(("xc7" if match[1] == "1" else "xcup" for match in found if match), None)

    def lane_modules(self) -> set[str]:
        return {source.stem for source in self.sources if LANE_MARK in source.read_text(errors="replace")}


def read_design(folder: Path, top: str | None = None) -> Design:
    """The top module is by default that of the one file named top_*."""
    sources = sorted([*folder.glob("*.sv"), *folder.glob("*.v")])
    if not sources:
        sys.exit(f"{folder} holds no .v or .sv file; write some with: systola rtl -a ARCH -t FOLDER")
    if top is None:
        tops = [source.stem for source in sources if source.stem.startswith("top_")]
        if len(tops) != 1:
            sys.exit(f"the folder has {len(tops)} files named top_*; leave one, or give scripts/synthesize a --top")
        top = tops[0]
    if not re.fullmatch(r"\w+", top, flags=re.ASCII):
        sys.exit(f"{top!r} is not the name of a module; rename its file, or give scripts/synthesize a --top")
    return Design(sources, top)


def read_command(design: Design, work: Path) -> str:
    """Copies the sources under plain names: the tools from PyPI see only the folder they run in."""
    names = []
    for number, source in enumerate([*design.sources, *([DSP_DECLARATIONS] if design.family() else [])]):
        names.append(f"{number}_" + re.sub(r"[^\w.]", "_", source.name, flags=re.ASCII))
        shutil.copyfile(source, work / names[-1])
    if any(source.suffix == ".sv" for source in design.sources):
        # The build from PyPI has no threads.
        return f"read_slang -j 1 --top {design.top} {' '.join(names)}"
    return f"read_verilog {' '.join(names)}"


def share_lanes(design: Design, read: str, work: Path) -> list[str]:
    """Commands that read the design with one module for all the lanes of a loop, which is then synthesized once."""
    lanes = design.lane_modules()
    read += " --best-effort-hierarchy"
    run("yosys", ["-p", f"{read}; tee -o modules.txt ls"], work)
    # Each instance comes as a module of its own, named type$path.
    firsts: dict[str, str] = {}
    commands = [read]
    for module in (work / "modules.txt").read_text().split():
        if module.partition("$")[0] in lanes:
            first = firsts.setdefault(re.sub(r"\[\d+\]", "", module), module)
            commands.append(f"chtype -map {module} {first}")
    keep = [f"setattr -mod -set keep_hierarchy 1 {lane}$*" for lane in sorted(lanes)]
    return [*commands, f"hierarchy -top {design.top}", *keep]


def synthesize(
    design: Design, family: str, work: Path, *, memories_only: bool = False, then: Sequence[str] = ()
) -> dict[str, float]:
    """Gives the amount of each resource. `then` holds Yosys commands to run on the netlist, in the work folder."""
    synthesis = f"{SYNTHESIS[family]} -top {design.top}" + (" -run :map_ffram" if memories_only else "")
    read = read_command(design, work)
    reading = share_lanes(design, read, work) if design.lane_modules() else [read]
    commands = [*reading, synthesis, "tee -o cells.json stat -json", *then]
    (work / "synthesis.ys").write_text("\n".join(commands) + "\n")
    run("yosys", ["-s", "synthesis.ys"], work)
    cells = json.loads((work / "cells.json").read_text())["design"]["num_cells_by_type"]
    return {
        resource: amount(cells, weights)
        for resource, weights in RESOURCES.items()
        if not (memories_only and resource.endswith(("LUTs", "flip-flops")))
    }


def print_resources(design: Design, family: str, resources: dict[str, float]) -> None:
    print(f"{design.top} on {family}, an open-tool estimate")
    for resource, count in resources.items():
        print(f"{resource:<18}{count:>10,g}", flush=True)


def amount(cells: dict[str, int], weights: dict[str, float]) -> float:
    return sum(
        count * weight
        for kind, count in cells.items()
        for pattern, weight in weights.items()
        if re.fullmatch(pattern, kind)
    )
