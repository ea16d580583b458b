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


def compiled(systola, model, arch, *options):
    """The contents of a model's files, by their extensions."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        onnx.save(model, folder / "m.onnx")
        command = [systola, "compile", "-a", arch, "-m", folder / "m.onnx", "-t", folder, *options]
        subprocess.run(command, check=True, capture_output=True)
        return {path.suffix[1:]: path.read_bytes() for path in folder.iterdir()}


def model_with_host_steps():
    m = Model()
    x = m.Cast(m.input(value=np.zeros((1, 2, 4, 4), np.uint8)), to=onnx.TensorProto.FLOAT)
    y = m.Softmax(m.Sigmoid(m.Conv(x, m.floats(3, 2, 1, 1))))
    y = m.Pad(m.MaxPool(m.Transpose(m.Concat(y, y, axis=1)), kernel_shape=[2, 1]), [1] * 8)
    return m.proto([*m.TopK(y, [2], outputs=2), m.QuantizeLinear(m.Where(m.Less(y, 0.1), y, 1.0), 0.1)])


def picture_model():
    m = Model()
    y = m.Conv(m.input(value=np.zeros((1, 3, 8, 8), np.float32)), m.floats(4, 3, 3, 3), strides=[2, 2], pads=[1] * 4)
    model = m.proto([m.GlobalAveragePool(m.Conv(m.Sin(y), m.floats(2, 4, 1, 1)))])
    onnx.helper.set_model_props(model, {"names": "{0: 'cat', 1: 'dog'}"})
    return model


def artifact_seeds(systola):
    stock, extended, int8 = (
        compiled(systola, model_with_host_steps(), f"pynqz1{end}") for end in ("", "_ext", "_int8")
    )
    pictures = [
        compiled(systola, picture_model(), f"pynqz1{end}", "--image-mean", "1,2,3") for end in ("_ext", "_int8")
    ]
    models = [stock, extended, int8, *pictures]
    return {
        "tmodel": [files["tmodel"] for files in models],
        "tmeta": [files["tmeta"] for files in models],
        "tprog": [b"\0" + stock["tprog"], b"\1" + extended["tprog"]],
        "tprog_int8": [b"\2" + files["tprog"] for files in (int8, pictures[1])],  # 24 lanes
        "graph": [step["graph"].encode() for step in json.loads(stock["tmeta"])["steps"] if "graph" in step],
        "session": [b"\0".join(files[kind] for kind in ("tmodel", "tmeta", "tprog")) for files in models],
    }


def findings_seeds():
    heads = [  # by the detector's place in detector_names
        (0, "y [1,21,7]"),
        (1, "y [1,6,21]"),
        (1, "y [1,8,21], z [1,2,8,8]"),
        (2, "y [1,21,7]"),
        (3, "y [1,3,6]"),
        (3, "boxes [1,3,4], scores [1,3], classes [1,3], count [1]"),
        (4, "y [1,5]"),
        (4, "y [1,2,8,8]"),
    ]
    values = np.array([1, 1, 20, 24, 0.9, 1, 0.5, 1], np.float32)
    for detector, outputs in heads:
        for floats in (values, values.clip(0, 1)):
            yield bytes([detector]) + f"a [1,3,32,32], {outputs}\0".encode() + floats.tobytes()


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
        "npz": [
            saved(lambda file: np.savez(file, x=arrays[0])),
            saved(lambda file: np.savez_compressed(file, a=arrays[0], b=np.arange(3), c=np.array(["text"]))),
        ],
        "findings": findings_seeds(),
        "classes": [rb"""{0: 'cat', 1: "o'clock", 2: 'caf\xe9'}""", b'["a", "b"]', b'{"1": "b", "0": "a"}'],
        "pin": [b"rate=16000", b"size = [2, 3.5]", b"flag=true"],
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
