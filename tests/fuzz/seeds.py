"""Writes valid files for each fuzz target to start from. Usage: seeds.py SYSTOLA FOLDER"""

import importlib
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

sys.path.append(str(Path(__file__).resolve().parents[1] / "compiler/onnx"))
sys.path.append(str(Path(__file__).resolve().parents[1] / "compiler/tensorflow"))

import test_operations
from models import RANDOM_MODELS, ROOT, Model
from test_backend import DATA, bind_weights
from test_run_time_sizes import TAILS, selected_rows

SMALL_BYTES = 4096


def onnx_seeds():
    for path in sorted(ROOT.glob("tests/compiler/onnx/test_*.py")):
        importlib.import_module(path.stem)
    for build, opsets in RANDOM_MODELS:
        for seed in range(6):
            model = Model(opsets[seed % len(opsets)], seed)
            yield model.proto(build(model)).SerializeToString()
    for tail in TAILS.values():
        model = Model()
        yield model.proto(tail(model, selected_rows(model, 3))).SerializeToString()
    for path in sorted(DATA.glob("node/*/model.onnx")):
        model = onnx.load(path)
        bind_weights(model, path.parent)
        if model.ByteSize() < SMALL_BYTES:
            yield model.SerializeToString()


def artifact_seeds(systola):
    m = Model()
    x = m.Cast(m.input(value=np.zeros((1, 2, 4, 4), np.uint8)), to=onnx.TensorProto.FLOAT)
    y = m.Softmax(m.Sigmoid(m.Conv(x, m.floats(3, 2, 1, 1))))
    y = m.Pad(m.MaxPool(m.Transpose(m.Concat(y, y, axis=1)), kernel_shape=[2, 1]), [1] * 8)
    outputs = [*m.TopK(y, [2], outputs=2), m.QuantizeLinear(m.Where(m.Less(y, 0.1), y, 1.0), 0.1)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        onnx.save(m.proto(outputs), folder / "m.onnx")
        for arch in ("pynqz1", "pynqz1_ext", "pynqz1_int8"):
            command = [systola, "compile", "-a", arch, "-m", folder / "m.onnx", "-t", folder]
            subprocess.run(command, check=True, capture_output=True)
        seeds = {
            kind: [p.read_bytes() for p in sorted(folder.glob(f"*.{kind}"))] for kind in ("tmodel", "tmeta", "tprog")
        }
    seeds["tprog_int8"] = [bytes([2]) + seeds["tprog"].pop()]  # 24 lanes
    seeds["tprog"] = [bytes([arch]) + program for arch, program in enumerate(seeds["tprog"])]
    seeds["graph"] = [step["graph"].encode() for step in json.loads(seeds["tmeta"][0])["steps"] if "graph" in step]
    return seeds


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def picture(kind):
    exif = Image.Exif()
    exif[0x0112] = 6  # turned
    return saved(lambda file: Image.radial_gradient("L").resize((9, 5)).convert("RGB").save(file, kind, exif=exif))


def main(systola, folder):
    arrays = [np.ones((2, 3), kind, order) for kind in ("<f4", ">f8", "f2", "u1", "<i8", "?") for order in "CF"]
    seeds = artifact_seeds(systola) | {
        "onnx": onnx_seeds(),
        "tensorflow": [test_operations.built(name)[0].encoded() for name in test_operations.CASES],
        "tarch": [path.read_bytes() for path in sorted(ROOT.glob("arch/*.tarch"))],
        "npy": [saved(lambda file, array=array: np.save(file, array)) for array in arrays],
        "picture": [picture(kind) for kind in ("PNG", "JPEG", "BMP", "TIFF", "WEBP")],
        "csv": [b"1,2.5,-3,1.0E-4\r\n0,0,0,0\r\n", b'a;b;c;d\n"1,5";2;3;4\n', "1\t2\t3\t4\n".encode("utf-16")],
        "shapes": [b"image [1,224,224,3], state:0 [,8]", b"[4]"],
    }
    for target, files in seeds.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for index, contents in enumerate(files):
            (folder / target / f"seed_{index}").write_bytes(contents)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
