#!/usr/bin/env python3
"""Exports pretrained ImageNet classifiers from timm as ONNX, and prints the commands that run them on a photograph.

Needs torch, timm and onnx. timm downloads the weights from Hugging Face on first use.
"""

import argparse
import shlex
from pathlib import Path
from typing import Any

import timm
import torch
from timm.data import ImageNetInfo, resolve_model_data_config

DEFAULT_MODELS = ["resnet18.a1_in1k", "resnet50.a1_in1k"]
ARCHITECTURE = "ultra96v2_ext"


def export(name: str, path: Path) -> dict[str, Any]:
    """Writes the model, and gives timm's description of its input."""
    model = timm.create_model(name, pretrained=True).eval()
    config: dict[str, Any] = resolve_model_data_config(model)
    example = torch.zeros(1, *config["input_size"])
    torch.onnx.export(model, (example,), str(path), input_names=["image"], output_names=["logits"], dynamo=False)
    return config


def image_options(config: dict[str, Any]) -> str:
    """The options with which systola prepares a picture as the model's training did."""
    side = int(config["input_size"][-1] / config["crop_pct"])
    mean = ",".join(f"{255 * value:.6g}" for value in config["mean"])
    scale = ",".join(f"{1 / (255 * value):.6g}" for value in config["std"])
    return f"--image-size {side} --image-mean {mean} --image-scale {scale}"


def write_labels(path: Path) -> None:
    info = ImageNetInfo()
    names = (info.index_to_description(index).split(",")[0] for index in range(info.num_classes()))
    path.write_text("".join(f"{name}\n" for name in names), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=DEFAULT_MODELS, help=f"by default {' and '.join(DEFAULT_MODELS)}")
    parser.add_argument("-t", "--target", type=Path, default=Path("build/imagenet"), help="by default %(default)s")
    arguments = parser.parse_args()

    target: Path = arguments.target
    target.mkdir(parents=True, exist_ok=True)
    labels = target / "labels.txt"
    write_labels(labels)
    for name in arguments.models:
        stem = "".join(character if character.isalnum() else "_" for character in name)
        model = target / f"{stem}.onnx"
        pictures = image_options(export(name, model))
        compiled = target / f"{stem}_onnx_{ARCHITECTURE}.tmodel"
        source = f"-a arch/{ARCHITECTURE}.tarch -m {shlex.quote(str(model))} --calibration PHOTOS {pictures}"
        run = f"-i PHOTO --labels {shlex.quote(str(labels))}"
        print(f"Wrote {model}. With a folder PHOTOS of typical pictures, and one more PHOTO:")
        print(f"  systola verify {source} {run}")
        print(f"  systola compile {source} -t {shlex.quote(str(target))}")
        print(f"  systola simulate -m {shlex.quote(str(compiled))} {pictures} {run}")


if __name__ == "__main__":
    main()
