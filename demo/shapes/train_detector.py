#!/usr/bin/env python3
"""Trains the tutorial's detector on shapes that it draws, and writes it with some pictures beside this script.

Needs numpy, onnx, pillow and torch, and takes about two minutes. The model is exported as Ultralytics exports YOLOv8:
one output of [1, 4 + classes, cells] with each box's centre and size in pixels, and the classes' names as metadata.
"""

import random
from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image, ImageDraw
from torch import nn

CLASSES = ["circle", "square", "triangle"]
SIDE = 96
STRIDE = 8
CELLS = SIDE // STRIDE
STEPS = 2400
BATCH = 16

Shape = tuple[int, float, float, float]  # the class, the centre and the size


def scatter(width: int, height: int, count: int) -> list[Shape]:
    """Up to so many shapes, which do not touch."""
    shapes: list[Shape] = []
    for _ in range(4 * count):
        size = random.uniform(0.14, 0.34) * width
        x, y = (random.uniform(size / 2, length - size / 2) for length in (width, height))
        if all(max(abs(x - other[1]), abs(y - other[2])) > 0.55 * (size + other[3]) for other in shapes):
            shapes.append((random.randrange(len(CLASSES)), x, y, size))
    return shapes[:count]


def paint(width: int, height: int, shapes: list[Shape]) -> Image.Image:
    """Drawn at twice the size, for soft edges."""
    picture = Image.new("RGB", (2 * width, 2 * height), tuple(random.randint(215, 255) for _ in range(3)))
    pen = ImageDraw.Draw(picture)
    for kind, x, y, size in shapes:
        left, top, right, bottom = 2 * x - size, 2 * y - size, 2 * x + size - 1, 2 * y + size - 1
        colour = tuple(random.sample([random.randint(20, 110), random.randint(60, 190), random.randint(120, 240)], 3))
        if CLASSES[kind] == "triangle":
            pen.polygon([(2 * x, top), (right, bottom), (left, bottom)], colour)
        else:
            (pen.ellipse if CLASSES[kind] == "circle" else pen.rectangle)((left, top, right, bottom), colour)
    return picture.reduce(2)


def example() -> tuple[np.ndarray, np.ndarray]:
    """A letterboxed picture, and what the cells near each shape's centre should give."""
    height = random.randrange(SIDE // 2, SIDE + 1, 2)
    shapes, top = scatter(SIDE, height, random.randint(2, 6)), (SIDE - height) // 2
    pixels = np.full((SIDE, SIDE, 3), 114, np.uint8)
    pixels[top : top + height] = np.asarray(paint(SIDE, height, shapes))
    wanted = np.zeros((4 + len(CLASSES), CELLS, CELLS), np.float32)
    centres = (np.arange(CELLS) + 0.5) * STRIDE
    for kind, x, y, size in shapes:
        near = np.outer(abs(centres - y - top) < 0.75 * STRIDE, abs(centres - x) < 0.75 * STRIDE)
        wanted[:, near] = np.array([x, y + top, size, size, *np.eye(len(CLASSES))[kind]])[:, None]
    return pixels.transpose(2, 0, 1), wanted.reshape(-1, CELLS * CELLS)


def block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(block(3, 16, 2), block(16, 16, 2), block(16, 32, 2), block(32, 32), block(32, 32))
        self.boxes, self.scores = nn.Conv2d(32, 4, 1), nn.Conv2d(32, len(CLASSES), 1)
        y, x = (torch.cartesian_prod(torch.arange(CELLS), torch.arange(CELLS)).T + 0.5) * STRIDE
        self.anchors = torch.stack([x, y, torch.full_like(x, SIDE / 4), torch.full_like(x, SIDE / 4)])

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = self.body(images)
        boxes = self.boxes(features).flatten(2) * STRIDE + self.anchors
        return torch.cat([boxes, self.scores(features).flatten(2).sigmoid()], 1)


def train() -> Detector:
    pictures, targets = (torch.tensor(np.stack(column)) for column in zip(*(example() for _ in range(5000))))
    model = Detector()
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=STEPS)
    for _ in range(STEPS):
        batch = torch.randint(len(pictures), (BATCH,))
        found, wanted = model(pictures[batch] / 255), targets[batch]
        is_near = wanted[:, 2] > 0
        box_loss = (found - wanted)[:, :4].abs().mean(1)[is_near].mean() / STRIDE
        loss = box_loss + 20 * nn.functional.binary_cross_entropy(found[:, 4:], wanted[:, 4:])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return model.eval()


def export(model: Detector, path: Path) -> None:
    sample = (torch.zeros(1, 3, SIDE, SIDE),)
    torch.onnx.export(model, sample, path, input_names=["images"], output_names=["output0"], dynamo=False)
    exported = onnx.load(path)
    onnx.helper.set_model_props(exported, {"names": str(dict(enumerate(CLASSES)))})
    onnx.save(exported, path)


def main() -> None:
    folder = Path(__file__).parent
    random.seed(0)
    torch.manual_seed(0)
    (folder / "samples").mkdir(exist_ok=True)
    for number in range(8):
        paint(240, 160, scatter(240, 160, 5)).save(folder / f"samples/{number}.png", optimize=True)
    scene = [(0, 100, 95, 130), (2, 290, 105, 140), (1, 465, 85, 100), (1, 150, 245, 90), (0, 440, 235, 110)]
    paint(560, 320, list(scene)).save(folder / "scene.png", optimize=True)
    export(train(), folder / "detector.onnx")


main()
