"""Models with host steps in mid-graph, from the command line."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx.helper import make_node


@pytest.fixture
def attention(save_model):
    nodes = [make_node("MatMul", ["x", f"w{name}"], [name]) for name in "qkv"]
    nodes += [make_node("Transpose", ["k"], ["kt"]), make_node("MatMul", ["q", "kt"], ["scores"], name="attend")]
    nodes += [make_node("Softmax", ["scores"], ["p"]), make_node("MatMul", ["p", "v"], ["mixed"])]
    nodes += [make_node("MatMul", ["mixed", "wo"], ["o"]), make_node("Add", ["o", "x"], ["y"])]
    random = np.random.default_rng(1)
    np.save("x.npy", random.standard_normal((5, 12)).astype(np.float32))
    weights = {f"w{name}": (0.3 * random.standard_normal((12, 12))).astype(np.float32) for name in "qkvo"}
    return save_model(nodes, {"x": [5, 12]}, ["y"], weights)


@pytest.mark.parametrize("arch", ["pynqz1", "pynqz1_ext"])
def test_attention_is_right_on_the_emulator_and_the_rtl(systola, attention, arch):
    tmodel = systola.compile(attention, "--calibration", "x.npy", arch=arch)
    systola("emulate", "-m", tmodel, "-i", "x.npy", "-o", "emulated.npy")
    systola("simulate", "-m", tmodel, "-i", "x.npy", "-o", "simulated.npy", "--report", "report.json")
    (right,) = onnxruntime.InferenceSession(attention).run(None, {"x": np.load("x.npy")})
    np.testing.assert_allclose(np.load("emulated.npy"), right, atol=0.01 * np.abs(right).max())
    np.testing.assert_array_equal(np.load("simulated.npy"), np.load("emulated.npy"))
    report = json.loads(Path("report.json").read_text())
    assert (report["macs"], report["host_macs"]) == (4 * 5 * 12 * 12, 2 * 5 * 5 * 12)
    assert "obeys every rule" in systola("disassemble", "-m", tmodel, "--check").stdout


def test_simulate_and_profile_cover_every_program(systola, attention):
    tmodel = systola.compile(attention)
    np.save("twice.npy", np.tile(np.load("x.npy"), (2, 1)))
    reports = []
    for command in (["simulate", "-i", "twice.npy", "-o", "y.npy"], ["profile"], ["profile", "--estimate"]):
        assert "host ms (estimate)" in systola(*command, "-m", tmodel, "--report", "report.json").stdout
        reports.append(json.loads(Path("report.json").read_text()))
    simulated, profiled, estimated = reports
    programs = [step["cycles"] for step in simulated["steps"] if step["on"] == "core"]
    assert len(programs) == 2
    assert simulated["run_cycles"] == [sum(programs)] * 2
    assert simulated["instruction_bytes"] > tmodel.with_suffix(".tprog").stat().st_size
    assert all(profiled[key] == simulated[key] for key in ("cycles", "steps", "dram_bytes"))
    assert estimated["cycles"] == json.loads(tmodel.with_suffix(".tmeta").read_text())["estimated_cycles"]


def test_the_summary_lists_the_steps_and_the_host_products_draw_a_warning(systola, attention):
    result = systola("compile", "-a", "pynqz1_ext", "-m", attention, "-s")
    steps = [line.split(maxsplit=2)[2] for line in result.stdout.splitlines() if line.startswith("Step ")]
    assert [step.split(":")[0] for step in steps][:3] == ["array", "host", "array"]
    assert "MatMul, Softmax (an estimated" in steps[1]
    assert "on one Cortex-A9, with 600 multiply-accumulates" in result.stdout
    assert "the host makes 600 multiply-accumulates in node 'attend' (MatMul) and 1 other product" in result.stderr


def test_tensils_python_driver_would_reject_several_programs(systola, attention):
    assert json.loads(systola.compile(attention).read_text())["programs"] == 2


@pytest.mark.parametrize("rule", ["ends", "false"])
def test_a_stricter_rule_refuses_with_a_cut_that_compiles(systola, attention, rule):
    message = systola.refuses("compile", "-a", "pynqz1", "-m", attention, "--host-ops", rule)
    assert "--host-ops true" in message
    cut = message.split("give -o ")[1].strip().strip("'")
    tmodel = systola.compile(attention, "--host-ops", rule, "-o", cut)
    assert json.loads(tmodel.with_suffix(".tmeta").read_text())["macs"] == 3 * 5 * 12 * 12


def test_an_unknown_rule_lists_the_known(systola, attention):
    message = systola.refuses("compile", "-a", "pynqz1", "-m", attention, "--host-ops", "middle", status=2)
    assert "must be true, ends or false" in message


@pytest.mark.parametrize(("hidden", "rule"), [("Relu", "false"), ("Log", "true")])
def test_a_constant_mask_runs_on_the_array_unless_it_hides_nans(systola, save_model, hidden, rule):
    nodes = [make_node("MatMul", ["x", "w"], ["s"]), make_node(hidden, ["s"], ["h"])]
    nodes += [make_node("Where", ["mask", "fill", "h"], ["m"]), make_node("MatMul", ["m", "w"], ["y"])]
    constants = {"w": np.eye(4, dtype=np.float32), "mask": np.array([1, 0, 1, 0], bool), "fill": np.float32([0.5])}
    tmodel = systola.compile(save_model(nodes, {"x": [1, 4]}, ["y"], constants), "--host-ops", rule)
    np.save("x.npy", np.float32([[-1, 1, -2, 1]]))
    systola("emulate", "-m", tmodel, "-i", "x.npy", "-o", "y.npy")
    kept = 1 if hidden == "Relu" else 0
    assert np.load("y.npy").tolist() == [[0.5, kept, 0.5, kept]]


def test_a_constant_mask_over_a_sum_and_a_last_square_need_no_host(systola, save_model):
    nodes = [make_node("MatMul", ["x", "w"], ["s"]), make_node("Add", ["s", "x"], ["h"])]
    nodes += [make_node("Where", ["mask", "fill", "h"], ["m"]), make_node("Pow", ["m", "two"], ["y"])]
    constants = {"w": np.eye(4, dtype=np.float32), "mask": np.array([1, 0, 1, 0], bool), "fill": np.float32([0.5])}
    model = save_model(nodes, {"x": [1, 4]}, ["y"], {**constants, "two": np.float32([2])})
    np.save("x.npy", np.float32([[-1, 1, -2, -1.5]]))
    systola("emulate", "-m", systola.compile(model, "--host-ops", "false"), "-i", "x.npy", "-o", "y.npy")
    assert np.load("y.npy").tolist() == [[0.25, 4, 0.25, 9]]


@pytest.mark.parametrize("low", [-1e9, -np.inf])
@pytest.mark.parametrize("options", [[], ["--calibration", "x.npy,mask.npy"]])
def test_a_mask_that_is_an_input_stays_on_the_host(systola, save_model, low, options):
    nodes = [make_node("MatMul", ["x", "w"], ["s"]), make_node("Add", ["mask", "s"], ["masked"])]
    nodes.append(make_node("Softmax", ["masked"], ["y"]))
    model = save_model(nodes, {"x": [1, 3], "mask": [1, 3]}, ["y"], {"w": np.eye(3, dtype=np.float32)})
    np.save("x.npy", np.float32([[1, 2, 1]]))
    np.save("mask.npy", np.float32([[0, low, 0]]))
    tmodel = systola.compile(model, *options)
    assert systola("emulate", "-m", tmodel, "-i", "x.npy,mask.npy", "-o", "y.npy").stderr == ""
    np.testing.assert_allclose(np.load("y.npy"), [[0.5, 0, 0.5]], atol=1e-3)


def test_an_infinite_input_that_reaches_the_array_is_refused(systola, attention):
    np.save("low.npy", np.where(np.arange(60).reshape(5, 12) == 7, -np.inf, 0).astype(np.float32))
    running = ("emulate", "-m", systola.compile(attention), "-i", "low.npy", "-o", "y.npy")
    for command in (running, ("compile", "-a", "pynqz1_ext", "-m", attention, "--calibration", "low.npy")):
        assert 'input "x" is infinite at element 7' in systola.refuses(*command)


def test_a_cut_names_no_tensor_from_inside_a_node(systola, save_model):
    """The Gemm becomes a product and a sum, and only the sum depends on the Exp."""
    nodes = [make_node("MatMul", ["x", "w"], ["s"]), make_node("Exp", ["s"], ["e"])]
    nodes.append(make_node("Gemm", ["s", "w", "e"], ["y"], name="last"))
    model = save_model(nodes, {"x": [3, 4]}, ["y"], {"w": np.ones((4, 4), np.float32)})
    message = systola.refuses("compile", "-a", "pynqz1", "-m", model, "--host-ops", "false")
    assert message.endswith("give -o s\n")
    systola.compile(model, "--host-ops", "false", "-o", "s")


def test_verify_takes_the_remedies_that_it_suggests(systola, save_model):
    nodes = [make_node("MatMul", ["x", "w"], ["s"]), make_node("Softmax", ["s"], ["y"])]
    save_model(nodes, {"x": [2, "rows", 4]}, ["y"], {"w": np.eye(4, dtype=np.float32)})
    np.save("x.npy", np.ones((2, 3, 4), np.float32))
    command = ["verify", "-a", "pynqz1", "-m", "model.onnx", "-i", "x.npy", "--host-ops", "false"]
    assert " in --input-shapes " in systola.refuses(*command)
    command += ["--input-shapes", "x [2,3,4]"]
    assert systola.refuses(*command).strip().endswith("give -o s")
    systola(*command, "-o", "s")
