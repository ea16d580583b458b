"""Runs a compiled model on the netlist that Yosys makes for the 7 series, and compares it with the emulator.

All other options, such as -m and -i, go to `systola simulate`. The exit status is 3 if the two differ.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .yosys import Design, print_resources, read_design, synthesize

FAMILY = "xc7"
BLOCK_RAM_MODELS = Path(__file__).with_name("block_rams.sv")
BLOCK_RAMS = "t:RAMB18E1 t:RAMB36E1 %u"
# The core gives its RAMs no initial contents, so the models take none.
CONTENTS = [f"INIT_{row:02X}" for row in range(128)] + [f"INITP_{row:02X}" for row in range(16)]


def write_netlist(design: Design, work: Path) -> Path:
    """Gives a folder that holds the netlist as Verilog, with a model for each of its cells."""
    folder = work / "netlist"
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(BLOCK_RAM_MODELS, folder / BLOCK_RAM_MODELS.name)
    commands = [
        f"setparam {' '.join(f'-unset {name}' for name in CONTENTS)} {BLOCK_RAMS}",
        # Each cell gives way to Yosys's model of it. Those of the block RAMs are empty.
        f"techmap -wb -autoproc -map +/xilinx/cells_sim.v {BLOCK_RAMS} %n",
        "opt_expr -keepdc",
        # Verilator takes a path from one bit of a wire to another for a loop.
        "splitnets -driver",
        "opt_clean -purge",
        "write_verilog -noattr netlist/netlist.v",
    ]
    print_resources(design, FAMILY, synthesize(design, FAMILY, work, then=commands))
    return folder


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/simulate-netlist", description=__doc__, allow_abbrev=False)
    parser.add_argument("--tool", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("folder", type=Path, help="that `systola rtl` wrote for the model's architecture; comes first")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work in this folder, and leave the netlist there")
    arguments, options = parser.parse_known_args()
    design = read_design(arguments.folder)
    if design.family():
        parser.error("an 8-bit core's netlist cannot be simulated here; scripts/check-dsps checks its DSP cells")

    def simulate(folder: Path) -> int:
        return subprocess.run([arguments.tool, "simulate", "--verilog", folder, *options], check=False).returncode

    # A wrong option or architecture then shows before the long synthesis, and is not blamed on it.
    print("The RTL:", flush=True)
    if status := simulate(arguments.folder):
        return status
    with tempfile.TemporaryDirectory() as temporary:
        netlist = write_netlist(design, arguments.keep or Path(temporary))
        print("The netlist:", flush=True)
        status = simulate(netlist)
    print("The netlist failed, though its RTL passed." if status else "The netlist agrees with the emulator.")
    return status


if __name__ == "__main__":
    sys.exit(main())
