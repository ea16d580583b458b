"""Operators that are composed of several operations, through the whole compiler and the emulator."""

import subprocess

import numpy as np
import pytest
from models import ROOT, SYSTOLA, Model, reference


def systola(*arguments):
    result = subprocess.run([SYSTOLA, *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


def run(m, y, host_ops, calibrated=True):
    """Gives what `compile` printed, and the largest error over the largest value."""
    for name, value in m.feeds.items():
        np.save(name, value)
    inputs = ",".join(f"{name}.npy" for name in m.feeds)
    options = ["--host-ops", host_ops, *(["--calibration", inputs] if calibrated else [])]
    printed = systola("compile", "-a", ROOT / "arch/pynqz1_ext.tarch", "-m", m.save(y), *options)
    systola("emulate", "-m", "model_onnx_pynqz1_ext.tmodel", "-i", inputs, "-o", "y.npy")
    (expected,) = reference(m, y)
    return printed, np.abs(np.load("y.npy") - expected).max() / np.abs(expected).max()


def short_sequences(m, lengths):
    weights = m.floats(2, 20, 4) / 2, m.floats(2, 20, 5) / 2, m.floats(2, 40)
    return m.LSTM(m.input(6, 3, 4), *weights, lengths, hidden_size=5, direction="bidirectional")


def four_bit_weights(m):
    weights = m.rng.integers(0, 256, (9, 2, 8), np.uint8)
    return m.MatMulNBits(m.input(3, 32), weights, m.floats(9, 2) / 8, K=32, N=9, block_size=16, domain="com.microsoft")


WITHOUT_THE_HOST = {
    "einsum": lambda m: m.Einsum(m.floats(3, 7, 5), m.input(2, 3, 4, 7), equation="kvw,nkcv->wnc"),
    "bilinear einsum": lambda m: m.Einsum(m.input(2, 3), m.floats(5, 3, 4), m.input(2, 4), equation="bi,oij,bj->bo"),
    "stft": lambda m: m.STFT(m.input(2, 70, 1), 6, m.HannWindow(16)),
    "dft": lambda m: m.DFT(m.input(2, 9, 3, 2), inverse=1),
    "trilu": lambda m: m.Trilu(m.MatMul(m.input(2, 9, 3), m.floats(3, 11)), -1),
    "col2im": lambda m: m.Col2Im(m.input(1, 12, 6), [5, 6], [2, 2], strides=[2, 2]),
    "constant lengths": lambda m: short_sequences(m, np.int32([6, 2, 0])),
    "four bits": four_bit_weights,
}


@pytest.mark.parametrize("name", WITHOUT_THE_HOST)
def test_runs_without_the_host(name):
    m = Model()
    assert run(m, WITHOUT_THE_HOST[name](m), "false")[1] < 0.01


def test_lengths_that_are_an_input_need_the_host_only_for_their_mask():
    m = Model()
    assert run(m, short_sequences(m, m.input(value=np.int32([1, 6, 4]))), "ends")[1] < 0.01


def quantized_between_layers(step):
    """The first layer's results are multiples of 1/8, and the bias keeps them away from ties."""
    m = Model()
    x = m.input(value=np.round(m.floats(16, 6) * 2) / 2)
    hidden = m.Relu(m.Add(m.MatMul(x, np.round(m.floats(6, 12) * 2) / 4), 1 / 16))
    rounded = m.DequantizeLinear(m.QuantizeLinear(hidden, step, np.uint8(0)), step, np.uint8(0))
    return m, m.MatMul(rounded, m.floats(12, 5))


@pytest.mark.parametrize("calibrated", [False, True])
def test_eight_bits_of_which_few_are_used(calibrated):
    printed, error = run(*quantized_between_layers(1.0), "true", calibrated)
    assert "The host rounds for 1 quantizer" in printed
    assert error < 0.01
    printed, error = run(*quantized_between_layers(1.0), "false", calibrated)
    assert "Let the host round with --host-ops true" in printed
    assert error > 0.03


@pytest.mark.parametrize("calibrated", [False, True])
def test_eight_bits_that_are_well_used_stay_on_the_array(calibrated):
    printed, error = run(*quantized_between_layers(0.03), "true", calibrated)
    assert "Quantize" not in printed
    assert error < 0.02
