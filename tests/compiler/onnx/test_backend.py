"""ONNX's own backend tests, through the compiler and the emulator, and the page of the manual that counts them.

With SYSTOLA_UPDATE_DOCS=1 the page is rewritten instead of compared.
"""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from models import PROBE, ROOT, SYSTOLA
from onnx import helper, numpy_helper

DATA = Path(os.environ.get("ONNX_TEST_DATA", "/usr/share/libonnx-testdata/data"))
PAGE = ROOT / "docs/operators.md"
MARKER = "<!-- What follows is written by tests/compiler/onnx/test_backend.py. -->\n"

# The inputs of these are all data. Other operators have one, followed by weights or settings.
ALL_DATA = {
    "Add",
    "Sub",
    "Mul",
    "Div",
    "Pow",
    "Mod",
    "Min",
    "Max",
    "Sum",
    "Mean",
    "Concat",
    "Where",
    "And",
    "Or",
    "Xor",
}
ALL_DATA |= {"Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual", "SequenceConstruct"}
NO_DATA = {"Range", "ConstantOfShape", "If", "Loop", "BlackmanWindow", "HammingWindow", "HannWindow", "MelWeightMatrix"}

# The tests of these measure a network in training, so they do not count towards the least that must pass.
LOSSES = ("node-test_sce_", "node-test_nllloss_")
LEAST_PASSING = 860


def load_tensors(folder, stem):
    paths = sorted(folder.glob(f"test_data_set_0/{stem}_*.pb"), key=lambda path: int(path.stem.split("_")[1]))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def is_setting(model, name, stored):
    return any(
        name in node.input[0 if node.op_type in NO_DATA else 1 :]
        for node in model.graph.node
        if node.op_type not in ALL_DATA and not stored.intersection(node.input[:1])
    )


def bind_weights(model, folder):
    """Makes initializers of the inputs that are weights or settings, and gives the values of the rest."""
    stored = {tensor.name for tensor in model.graph.initializer}
    ports = [port for port in model.graph.input if port.name not in stored]
    if not all(port.type.HasField("tensor_type") for port in ports):
        return []
    # An operator that is spelt out in others has the same settings as the operator itself.
    whole = folder.with_name(folder.name.removesuffix("_expanded")) / "model.onnx"
    source = onnx.load(whole) if whole.exists() else model
    data = []
    for port, value in zip(ports, load_tensors(folder, "input"), strict=True):
        if is_setting(source, port.name, stored) or value.size == 0:
            model.graph.initializer.append(numpy_helper.from_array(value, port.name))
        else:
            data.append(value)
    if not data:  # the command line wants an input
        model.graph.input.append(helper.make_tensor_value_info("unread", onnx.TensorProto.FLOAT, [1]))
    return data or [np.zeros(1, np.float32)]


def is_refused(*arguments):
    result = subprocess.run([SYSTOLA, *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0 or (result.returncode == 1 and result.stderr), result.stderr
    return result.returncode == 1


def passes(model, folder, work):
    """False for a refusal. A wrong answer fails an assertion."""
    inputs = bind_weights(model, folder)
    onnx.save(model, work / "model.onnx")
    if is_refused("compile", "-a", work.parent / "small.tarch", "-m", work / "model.onnx", "-t", work / "out"):
        assert not list(work.glob("out/*"))
        return False
    expected = load_tensors(folder, "output")
    for i, value in enumerate(inputs):
        np.save(work / f"input_{i}.npy", value)
    files = ["-o", ",".join(f"{work}/output_{i}.npy" for i in range(len(expected)))]
    files += ["-i", ",".join(f"{work}/input_{i}.npy" for i in range(len(inputs)))]
    if is_refused("emulate", "-m", next(work.glob("out/*.tmodel")), *files):
        return False
    for i, want in enumerate(expected):
        got = np.load(work / f"output_{i}.npy")
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        # The array's curves are piecewise linear, and float64 is computed as float32.
        largest = np.abs(want[np.isfinite(want)]).max(initial=0) if want.dtype.kind == "f" else 0
        np.testing.assert_allclose(
            got.astype(float), want.astype(float), rtol=0, atol=max(0.01 * float(largest), 2**-126)
        )
    return True


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """For each test, its operators and True, False for a refusal, or the failed assertion."""
    work = tmp_path_factory.mktemp("backend")
    arch = json.loads((ROOT / "arch/pynqz1.tarch").read_text()) | {"data_type": "FLOAT32"}
    (work / "small.tarch").write_text(json.dumps(arch))
    results = {}
    for path in sorted(DATA.glob("*/*/model.onnx")):
        model, name = onnx.load(path), f"{path.parts[-3]}-{path.parts[-2]}"
        (work / name).mkdir()
        try:
            outcome = passes(model, path.parent, work / name)
        except AssertionError as failure:
            outcome = failure
        results[name] = {node.op_type for node in model.graph.node}, outcome
    return results


def test_no_answer_is_wrong(outcomes):
    wrong = [f"{name}: {outcome}" for name, (_, outcome) in outcomes.items() if not isinstance(outcome, bool)]
    assert len(outcomes) > 1000
    assert not wrong, "\n".join(wrong)


def count_passing(outcomes):
    return sum(outcome is True for name, (_, outcome) in outcomes.items() if not name.startswith(LOSSES))


def test_enough_pass(outcomes):
    assert count_passing(outcomes) >= LEAST_PASSING


def generated_text(outcomes):
    counts = Counter((kind, outcome) for kinds, outcome in outcomes.values() if len(kinds) == 1 for kind in kinds)
    totals = Counter(outcome for _, outcome in outcomes.values())
    lines = [f"Of the {len(outcomes):,} tests, {totals[True]} pass and {totals[False]} are refused."]
    lines += [f"Without the tests of training losses, {count_passing(outcomes)} pass.", ""]
    lines += ["| Operator | Runs in | Notes | Pass | Refused |", "|---|---|---|---|---|"]
    for line in subprocess.run([PROBE], capture_output=True, text=True, check=True).stdout.splitlines():
        kind, place, notes = line.split("\t")
        lines.append(f"| {kind} | {place} | {notes} | {counts[kind, True] or ''} | {counts[kind, False] or ''} |")
    return "\n" + "\n".join(lines) + "\n"


def test_the_manual_is_current(outcomes):
    page = PAGE.read_text().split(MARKER)[0] + MARKER + generated_text(outcomes)
    if os.environ.get("SYSTOLA_UPDATE_DOCS"):
        PAGE.write_text(page)
    assert PAGE.read_text() == page, "run again with SYSTOLA_UPDATE_DOCS=1 if the change is meant"
