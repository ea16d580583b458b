"""simulate and disassemble."""

import json
from pathlib import Path

import numpy as np
import pytest
from onnx import helper


@pytest.fixture
def images():
    np.save("x.npy", np.random.default_rng(1).random((2, 1, 28, 28), np.float32))
    return "x.npy"


def simulate(systola, model, *arguments):
    systola("simulate", "-m", model, "--report", "report.json", *arguments)
    return json.loads(Path("report.json").read_text())


@pytest.mark.parametrize("words", ["simulate --report", "simulate --waveform", "profile --report", "profile --timings"])
def test_a_report_never_replaces_an_input(systola, fashion, images, words):
    command, option = words.split()
    assert "overwrite" in systola.refuses(command, "-m", systola.compile(fashion), "-i", images, option, images)


def test_gives_the_emulators_bits_and_counts_cycles(systola, fashion, images):
    model = systola.compile(fashion)
    systola("emulate", "-m", model, "-i", images, "-o", "emulated.npy")
    report = simulate(systola, model, "-i", images, "-o", "simulated.npy")
    assert np.array_equal(np.load("simulated.npy"), np.load("emulated.npy"))
    assert report["run_cycles"] == [report["cycles"]] * 2
    assert report["utilization"] == pytest.approx(report["macs"] / 64 / report["cycles"])
    assert 0 < report["utilization"] < 1


def test_takes_its_bus_from_the_artifacts_unless_told(systola, fashion, images):
    model = systola.compile(fashion, "--dram-latency", 100)
    slow = simulate(systola, model, "-i", images)
    fast = simulate(systola, model, "-i", images, "--dram-latency", 2)
    assert (slow["dram_latency"], fast["dram_latency"]) == (100, 2)
    assert fast["cycles"] < slow["cycles"]


def test_a_preset_brings_its_board_and_says_so(systola, fashion, images):
    printed = systola("compile", "-a", "kv260_ext", "-m", fashion, "-s").stdout
    assert "kv260's memory and a 128-bit bus at 100 MHz, since" in printed
    assert "since" not in systola("compile", "-a", "kv260_ext", "-m", fashion, "-d", 128).stdout
    assert "from 10 to 333 MHz" in systola("compile", "-a", "kv260_ext", "-m", fashion, "--clock", 400).stderr

    model = systola.compile(fashion)
    assert "frames a second at 50 MHz" in systola("simulate", "-m", model, "-i", images).stdout
    plain = simulate(systola, model, "-i", images, "-d", 64)
    assert (plain["dram_latency"], plain["host_macs"], "board" in plain) == (32, 0, False)


def test_reports_a_boards_traffic(systola, fashion, images):
    model = systola.compile(fashion, "--board", "pynqz2", "--clock", 250)
    report = simulate(systola, model, "-i", images)
    assert (report["board"], report["clock_mhz"]) == ("pynqz2", 250)
    assert report["frames_per_second"] == pytest.approx(250e6 / report["cycles"])
    program, constants = (model.with_suffix(suffix).stat().st_size for suffix in (".tprog", ".tdata"))
    assert program < report["instruction_bytes"] < program + 128
    assert report["dram_bytes"] > program + constants + 28 * 28 * 16
    assert simulate(systola, model, "-i", images, "--clock", 50)["cycles"] < report["cycles"]

    systola("profile", "-m", model, "--estimate", "--report", "estimate.json")
    assert json.loads(Path("estimate.json").read_text())["dram_bytes"] == pytest.approx(report["dram_bytes"], abs=256)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--board pynqz1 -d 64", "Leave out either --board"),
        ("--board pynqz1 --dram-latency 32", "Leave out either --board"),
        ("--board ultra96v2 --clock 2500", "from 10 to 333"),
    ],
)
def test_refuses_a_board_with_what_it_cannot_have(systola, fashion, images, options, words):
    model = systola.compile(fashion)
    for command in (
        ["compile", "-a", "pynqz1", "-m", fashion],
        ["verify", "-a", "pynqz1", "-m", fashion, "-i", images],
        ["simulate", "-m", model, "-i", images],
        ["profile", "-m", model],
    ):
        assert words in systola.refuses(*command, *options.split())


def test_runs_a_folder_of_verilog(systola, fashion, images):
    model = systola.compile(fashion)
    systola("rtl", "-a", "pynqz1", "-t", "my verilog")
    given = ["-i", images, "--verilog", "my verilog"]
    assert simulate(systola, model, *given) == simulate(systola, model, "-i", images)
    assert "-d 64" in systola.refuses("simulate", "-m", model, *given, "-d", 128)

    for_other_hardware = systola.compile(fashion, arch="pynqz1_ext")
    assert "architecture" in systola.refuses("simulate", "-m", for_other_hardware, *given)


def test_a_model_that_runs_on_the_host_alone_takes_no_cycles(systola, save_model):
    model = systola.compile(save_model([helper.make_node("Softmax", ["x"], ["y"])], {"x": [1, 4]}, ["y"]))
    np.save("x.npy", np.ones((1, 4), np.float32))
    assert simulate(systola, model, "-i", "x.npy", "-o", "y.npy")["cycles"] == 0
    np.testing.assert_array_equal(np.load("y.npy"), np.full((1, 4), 0.25))
    assert "0 cycles" in systola("profile", "-m", model).stdout


def test_disassembles_with_layer_names(systola, fashion):
    model = systola.compile(fashion)
    lines = systola("disassemble", "-m", model).stdout.splitlines()
    layers = {layer["name"] for layer in json.loads(model.with_suffix(".tmeta").read_text())["layers"]}
    assert {line[2:] for line in lines if line.startswith(";")} == layers
    assert sum(not line.startswith(";") for line in lines) * 8 == model.with_suffix(".tprog").stat().st_size
    assert "obeys" in systola("disassemble", "-m", model, "--check").stdout


def test_names_a_damaged_instruction_before_running(systola, fashion):
    model = systola.compile(fashion)
    model.with_suffix(".tmeta").unlink()
    program = bytearray(model.with_suffix(".tprog").read_bytes())
    program[3 * 8 + 7] = 0x90
    model.with_suffix(".tprog").write_bytes(program)
    assert "3  illegal opcode 9" in systola("disassemble", "-m", model).stdout
    assert "instruction 3" in systola.refuses("profile", "-m", model)
