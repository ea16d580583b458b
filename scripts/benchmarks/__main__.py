"""Prints the tables of docs/performance.md."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import cycles, growth, peer, pictures, plot, speed
from benchmarks.runner import Runner


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="each holds NAME/model.onnx and NAME/input_0.npy")
    parser.add_argument("--tool", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--only", choices=("int8", "cycles", "speed", "growth", "pictures"))
    parser.add_argument("--plot", type=Path, help="write the cycles' plot to this .svg file")
    parser.add_argument(
        "--tensil",
        nargs=2,
        type=Path,
        metavar=("PROGRAM", "VERILOG"),
        help="folders with Tensil's own resnet20v2 artifacts and input.csv, and with your zcu104 Verilog",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        runner = Runner(options.tool, Path(work), options.folders)
        models = {model for model, _, _ in cycles.ROWS} | {model for model, _ in peer.ROWS}
        for model in sorted(model for model in models if runner.case(model) is None):
            print(f"No folder holds {model}, so its rows are left out.")
        if options.only in (None, "speed"):
            speed.report(runner, options.tensil)
        grows_evenly = options.only not in (None, "growth") or growth.report(runner)
        if options.only in (None, "int8"):
            peer.report(runner)
        if options.only in (None, "pictures"):
            pictures.report(runner)
        if options.only in (None, "cycles"):
            rows = cycles.report(runner)
            if options.plot:
                options.plot.write_text(plot.svg(rows))
    sys.exit(0 if grows_evenly else 1)


main()
