"""Attention and the norms in the 8-bit core's own digits, through the whole compiler and the emulator."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from models import Model, reference, systola

LOWEST = float(np.finfo(np.float32).min)
PRESETS = ["pynqz1_int8", "ultra96v2_int8", "kv260_int8"]


def run(m: Model, y: str, arch: str = "ultra96v2_int8", host_ops: str = "false") -> tuple[str, np.ndarray]:
    """Gives what `compile` printed, and the output. It must make one program, and warn only of the lone sample."""
    for name, value in m.feeds.items():
        np.save(name, value)
    inputs = ",".join(f"{name}.npy" for name in m.feeds)
    options = ["--host-ops", host_ops, "--calibration", inputs, "--max-error", "0.01", "-s"]
    printed = systola("compile", "-a", arch, "-m", m.save(y), *options)
    printed += systola("emulate", "-m", f"model_onnx_{arch}.tmodel", "-i", inputs, "-o", "y.npy")
    assert all("rest on only 1 sample" in line for line in printed.splitlines() if "warning" in line)
    steps = json.loads(Path(f"model_onnx_{arch}.tmeta").read_text())["steps"]
    assert ["graph" in step for step in steps] in ([False], [True, False])
    return printed, np.load("y.npy")


def assert_rows_near(m: Model, y: str, found: np.ndarray, tolerance: float = 0.05) -> None:
    """Judges each row by itself, so that one wrong token cannot hide among the others."""
    (expected,) = reference(m, y)
    assert np.sqrt(np.mean((found - expected) ** 2, axis=-1)).max() < tolerance * np.sqrt(np.mean(expected**2))


def projected(m: Model, tokens: int, features: int) -> list[str]:
    x = m.input(1, tokens, 16)
    return [m.MatMul(x, m.floats(16, features) / 4) for _ in range(3)]


def spelled_attention(m: Model, tokens: int, heads: int, size: int, weigh: Callable[[str], str]) -> str:
    q, k, v = (m.Reshape(x, [1, tokens, heads, size]) for x in projected(m, tokens, heads * size))
    scores = m.MatMul(m.Transpose(q, perm=[0, 2, 1, 3]), m.Transpose(k, perm=[0, 2, 3, 1]))
    mixed = m.MatMul(weigh(m.Div(scores, size**0.5)), m.Transpose(v, perm=[0, 2, 1, 3]))
    return str(m.Reshape(m.Transpose(mixed, perm=[0, 2, 1, 3]), [1, tokens, heads * size]))


@pytest.mark.parametrize("arch", PRESETS)
@pytest.mark.parametrize("size", [32, 64])
def test_attention_operator_needs_no_host(arch: str, size: int) -> None:
    m = Model(23)
    y = m.Attention(*projected(m, 70, 2 * size), q_num_heads=2, kv_num_heads=2, is_causal=1)
    assert_rows_near(m, y, run(m, y, arch)[1])


def test_a_layer_that_onnxruntime_has_fused_needs_no_host() -> None:
    m = Model()
    x = m.input(1, 20, 32)
    mixed = m.Attention(
        x, m.floats(32, 96) / 6, m.floats(96) / 4, num_heads=2, unidirectional=1, domain="com.microsoft"
    )
    y = m.SkipLayerNormalization(mixed, x, m.floats(32), m.floats(32), domain="com.microsoft")
    assert_rows_near(m, y, run(m, y)[1])


@pytest.mark.parametrize("tokens", [20, 70])
@pytest.mark.parametrize("hidden", [-1e4, LOWEST, -np.inf])
def test_mask_sets_no_scale_and_may_hide_a_whole_row(tokens: int, hidden: float) -> None:
    m = Model()
    seen = m.rng.random((1, 1, tokens, tokens)) < 0.6
    seen[0, 0, 3] = False
    mask = m.input(value=np.where(seen, 0, hidden).astype(np.float32))

    def weigh(scores: str) -> str:
        weights = m.Softmax(m.Add(scores, mask))
        return str(m.Where(m.IsNaN(weights), 0.0, weights))

    y = spelled_attention(m, tokens, 2, 16, weigh)
    assert_rows_near(m, y, run(m, y, host_ops="true")[1])


def test_long_attention_keeps_its_scores_out_of_dram() -> None:
    m = Model()
    tokens, lanes = 1000, 32
    y = spelled_attention(m, tokens, 1, lanes, m.Softmax)
    printed, found = run(m, y)
    assert_rows_near(m, y, found, 0.1)
    (vectors,) = re.findall(r"DRAM0 memory \(activations\) +([\d,]+)", printed)
    assert int(vectors.replace(",", "")) < tokens * tokens / lanes / 2


NORMS: dict[str, Callable[[Model, str], str]] = {
    "layer": lambda m, x: m.LayerNormalization(x, m.floats(40), m.floats(40)),
    "rms": lambda m, x: m.RMSNormalization(x, m.floats(40)),
    "group": lambda m, x: m.GroupNormalization(x, m.floats(12), m.floats(12), num_groups=3),
    "instance": lambda m, x: m.InstanceNormalization(x, m.floats(12), m.floats(12)),
    "l2": lambda m, x: m.LpNormalization(x, axis=1),
    "log_softmax": lambda m, x: m.LogSoftmax(x, axis=1),
    "rotary": lambda m, x: m.RotaryEmbedding(x, m.floats(1, 5, 20), m.floats(1, 5, 20)),
    "quotient": lambda m, x: m.Div(m.Gelu(x), m.Add(m.Abs(x), 1.0)),
}


@pytest.mark.parametrize("name", NORMS)
def test_norms_and_their_kin_need_no_host(name: str) -> None:
    m = Model(23)
    y = NORMS[name](m, m.Conv(m.input(1, 6, 5, 40), m.floats(12, 6, 1, 1) / 2))
    assert_rows_near(m, y, run(m, y)[1])


@pytest.mark.parametrize("quiet", [1, 300])
def test_norm_keeps_a_quiet_row_beside_loud_ones(quiet: float) -> None:
    m = Model()
    rows = m.floats(1, 20, 96)
    rows[0, 0] /= quiet
    y = m.LayerNormalization(m.input(value=rows), m.floats(96), m.floats(96), epsilon=1e-6)
    printed, found = run(m, y)
    assert_rows_near(m, y, found)
    assert ("Prescale" in printed) == (quiet > 1)


def test_norm_between_narrow_convolutions_keeps_a_quiet_row() -> None:
    m = Model()
    rows = m.floats(3, 1, 9, 6)
    rows[0, 0, 0] /= 50
    weights = np.array([1, 0.5, -1, 0.5, 0.5, 1], np.float32).reshape(3, 1, 1, 2)
    x = m.LayerNormalization(m.Conv(m.input(value=rows), weights), m.floats(5), epsilon=1e-8)
    y = m.Conv(x, m.floats(3, 3, 3, 3), pads=[1] * 4)
    printed, found = run(m, y)
    assert_rows_near(m, y, found)
    assert "Prescale" in printed


def test_tensor_serves_as_weights_and_as_a_term_of_a_sum() -> None:
    m = Model()
    x = m.input(1, 8, 20)
    keys, other = (m.Conv(x, m.floats(6, 8, 1)) for _ in range(2))
    y = m.MatMul(m.Transpose(m.Sub(keys, other), perm=[0, 2, 1]), keys)
    assert_rows_near(m, y, run(m, y)[1])


@pytest.mark.parametrize("name", ["layer", "rms", "l2"])
@pytest.mark.parametrize("quiet", [1, 50])
def test_row_of_zeros_sets_no_scale(name: str, quiet: float) -> None:
    m = Model(23)
    rows = m.floats(1, 20, 40)
    rows[0, 15:] = 0
    rows[0, 0] /= quiet
    x = m.input(value=rows)
    if name == "l2":
        y = m.Div(x, m.Max(m.ReduceL2(x, [2]), 1e-12))
    else:
        y = m.node("RMSNormalization" if name == "rms" else "LayerNormalization", x, m.floats(40), epsilon=1e-12)
    assert_rows_near(m, y, run(m, y)[1])


def test_norm_takes_an_input_that_is_quieter_than_its_samples() -> None:
    m = Model()
    y = m.LayerNormalization(m.input(1, 20, 40), m.floats(40))
    run(m, y)
    m.feeds["x0"] *= 0.4
    np.save("x0", m.feeds["x0"])
    systola("emulate", "-m", "model_onnx_ultra96v2_int8.tmodel", "-i", "x0.npy", "-o", "y.npy")
    assert_rows_near(m, y, np.load("y.npy"))
