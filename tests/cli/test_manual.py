"""The manual stays true to the program."""

import os
import re
import subprocess
from pathlib import Path


def test_the_tutorials_commands_run(systola, root):
    """Its `sh` blocks, that is; those that need Vivado or a board are `console` blocks."""
    script = "".join(re.findall(r"```sh\n(.*?)```", (root / "docs/tutorial.md").read_text(), re.DOTALL))
    Path("demo").symlink_to(root / "demo")
    environment = os.environ | {"PATH": f"{Path(systola.program).parent}:{os.environ['PATH']}"}
    result = subprocess.run(["bash", "-exc", script], env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("bag.png: bag") == 2
    assert Path("out/fashion_onnx_pynqz1.html").exists() and Path("hardware/build.tcl").exists()


def test_the_reference_has_every_option_and_no_other(systola, root):
    commands = re.findall(r"^  ([\w-]+)  ", systola("--help").stdout, re.MULTILINE)
    assert "compile" in commands
    offered = {name for command in commands for name in re.findall(r"--[a-z-]+", systola(command, "--help").stdout)}
    documented = set(re.findall(r"(?<![-|])--[a-z][a-z-]+", (root / "docs/commands.md").read_text()))
    assert documented == offered | {"--version"}
