"""Compiles random models for random small architectures, and compares the emulator's answers with onnxruntime's."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from host_operators import HOST_KINDS
from operators import KINDS, generate
from random_model import RandomModel, SteadyModel

# The largest error over the largest value. Smooth activations are piecewise linear, even in FLOAT32.
TOLERANCES = {"FLOAT32": 1e-4, "FP32BP16": 2e-3, "FP18BP10": 0.02, "INT8": 0.015}
CURVE_TOLERANCE = 0.02
PEAK_OVER_MAX_ERROR = 2.5  # what --max-error promises of a single value
CURVES = {"Sigmoid", "Tanh", "HardSwish", "Mish", "Gelu", "Elu", "Softplus"}


def random_architecture(m):
    """Half of them have memories of a few vectors, so that every layer is cut into tiles."""
    tiny = m.chance(0.5)
    arch = {
        "data_type": m.choose("FLOAT32", "FP32BP16"),
        "array_size": m.choose(2, 3, 4, 5, 7, 8, 12, 16),
        "dram0_depth": 1 << 18,
        "dram1_depth": 1 << 20,
        "local_depth": m.between(8, 64) if tiny else m.between(100, 5000),
        "accumulator_depth": m.between(6, 24) if tiny else m.between(32, 2000),
        "simd_registers_depth": m.choose(1, 1, 2, 16),
        "stride0_depth": m.choose(1, 2, 8),
        "stride1_depth": m.choose(1, 3, 8),
        "number_of_threads": 1,
        "thread_queue_depth": 8,
    }
    if m.chance(0.3):
        arch |= {"data_type": "FP18BP10", "accumulator_bits": 48, "local_depth": max(arch["local_depth"], 1024)}
    return arch


def random_8_bit_core(m):
    return {
        "data_type": "INT8",
        "array_size": m.choose(8, 16, 24, 32),
        "dram0_depth": 1 << 20,
        "dram1_depth": 1 << 20,
        "local_depth": m.choose(4096, 8192),
        "accumulator_depth": m.choose(64, 512),
        "dram_ports": 1,
        "dsp_generation": 2,
    }


def error_of(actual, expected):
    if actual.shape != expected.shape:
        return np.inf
    return np.abs(actual - expected).max() / max(np.abs(expected).max(), 1)


def check(tool, seed, folder, int8, host_steps, tally):
    """Gives what went wrong, if anything did."""
    m = SteadyModel(seed) if host_steps else RandomModel(seed)
    generate(m, KINDS + HOST_KINDS * host_steps, m.between(3, 10) if host_steps else m.between(1, 8))
    arch = random_8_bit_core(m) if int8 else random_architecture(m)
    m.save(folder / "model.onnx")
    (folder / "a.tarch").write_text(json.dumps(arch))
    for name in m.inputs:
        np.save(folder / f"{name}.npy", m.values[name])
    inputs = ",".join(f"{name}.npy" for name in m.inputs)
    outputs = [f"y{i}.npy" for i in range(len(m.outputs))]

    compile_it = ["compile", "-a", "a.tarch", "-m", "model.onnx", "-t", "."]
    compile_it += ["--host-ops", "true" if host_steps else m.choose("true", "false")]
    compile_it += ["--tune", "systola" if int8 else m.choose("systola", "tensil")]
    compile_it += ["--strategy", m.choose("local-vars", "local-isolated")]
    max_error = m.choose(0, 0.002, 0.005, *[0.015] * 3 * host_steps) if int8 else 0
    if int8:
        compile_it += ["--max-error", str(max_error)] if max_error else ["--precision", "16"]
    if int8 or m.chance(0.8 if "accumulator_bits" in arch else 0.2):
        compile_it += ["--calibration", inputs]
    for command in (compile_it, ["emulate", "-m", "model_onnx_a.tmodel", "-i", inputs, "-o", ",".join(outputs)]):
        done = subprocess.run([tool, *command], cwd=folder, capture_output=True, text=True, check=False, timeout=300)
        if done.returncode:
            return f"systola {' '.join(command)} exited {done.returncode}: {done.stderr.strip()}"
        tally["mixed precision"] += "and the rest have 8" in done.stdout + done.stderr
    on_host = ["graph" in step for step in json.loads((folder / "model_onnx_a.tmeta").read_text())["steps"]]
    tally["host steps"] += any(on_host)
    tally["several programs"] += on_host.count(False) > 1

    has_curve = any(node.op_type in CURVES for node in m.nodes)
    tolerance = CURVE_TOLERANCE if has_curve else TOLERANCES[arch["data_type"]]
    tolerance = max(tolerance, PEAK_OVER_MAX_ERROR * max_error)
    for file, name in zip(outputs, m.outputs, strict=True):
        error = error_of(np.load(folder / file), m.values[name])
        if not error <= tolerance:
            return f"{name} is off by {error:.3g}, allowed {tolerance}, after systola {' '.join(compile_it)}"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", type=Path, default="build/systola")
    parser.add_argument("--seed", type=int, default=1, help="the first")
    parser.add_argument("--count", type=int, default=150)
    parser.add_argument("--keep", type=Path, help="a folder for each seed's files")
    parser.add_argument("--int8", action="store_true", help="compile for 8-bit cores, at mixed precision")
    parser.add_argument("--host-steps", action="store_true", help="add attention, norms and operators of the host")
    options = parser.parse_args()
    failures, tally = 0, Counter()
    for seed in range(options.seed, options.seed + options.count):
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.keep or Path(scratch)) / str(seed)
            folder.mkdir(parents=True, exist_ok=True)
            if fault := check(options.tool.resolve(), seed, folder, options.int8, options.host_steps, tally):
                print(f"seed {seed}: {fault}", flush=True)
                failures += 1
    print(f"{options.count - failures} of {options.count} graphs agree, from seed {options.seed}")
    print(", ".join(f"{count} have {feature}" for feature, count in tally.items()))
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
