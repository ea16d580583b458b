#!/usr/bin/env python3
"""Trains the demo's network on Fashion-MNIST, and writes it with its labels and sample pictures beside this script.

Needs numpy, onnx and Debian's dataset-fashion-mnist. Activations are NHWC here, and NCHW in the ONNX file.
"""

import argparse
import gzip
import struct
import zlib
from pathlib import Path

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper, numpy_helper

CLASSES = ["t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle-boot"]
SIDE = 28
BATCH = 50
EPOCHS = 3
PEAK_RATE = 0.01


class Linear:
    """A matrix and a bias, trained by Adam. The bias is the last row of `weights`."""

    def __init__(self, inputs: int, outputs: int, random: np.random.Generator) -> None:
        self.weights = random.normal(0, (2 / inputs) ** 0.5, (inputs + 1, outputs)).astype(np.float32)
        self.weights[-1] = 0
        self.mean = np.zeros_like(self.weights)
        self.square = np.zeros_like(self.weights)

    def forward(self, x: np.ndarray) -> np.ndarray:
        self.x = x
        return x @ self.weights[:-1] + self.weights[-1]

    def learn(self, gradient: np.ndarray, rate: float) -> None:
        step = np.vstack([self.x.T @ gradient, gradient.sum(0)])
        self.mean += 0.1 * (step - self.mean)
        self.square += 0.01 * (step * step - self.square)
        self.weights -= rate * self.mean / (np.sqrt(self.square) + 1e-8)


def patches(x: np.ndarray) -> np.ndarray:
    """A row for each pixel, holding its 3x3 neighbourhood."""
    padded = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
    return sliding_window_view(padded, (3, 3), (1, 2)).transpose(0, 1, 2, 4, 5, 3).reshape(-1, 9 * x.shape[3])


class Block:
    """A 3x3 convolution, Relu and 2x2 max pooling."""

    def __init__(self, inputs: int, outputs: int, random: np.random.Generator) -> None:
        self.linear = Linear(9 * inputs, outputs, random)
        self.channels = outputs

    def kernel(self) -> np.ndarray:
        return self.linear.weights[:-1].reshape(3, 3, -1, self.channels)

    def forward(self, x: np.ndarray) -> np.ndarray:
        count, half = len(x), x.shape[1] // 2
        windows = self.linear.forward(patches(x)).reshape(count, half, 2, half, 2, self.channels)
        pooled = np.maximum(windows.max(2).max(3), 0)
        self.passed = (windows == pooled[:, :, None, :, None]) & (windows > 0)
        return pooled

    def learn(self, gradient: np.ndarray, rate: float) -> np.ndarray:
        """Gives the gradient at the convolution's result."""
        spread = self.passed * gradient[:, :, None, :, None]
        self.linear.learn(spread.reshape(-1, self.channels), rate)
        side = 2 * gradient.shape[1]
        return spread.reshape(-1, side, side, self.channels)

    def input_gradient(self, gradient: np.ndarray) -> np.ndarray:
        flipped = self.kernel()[::-1, ::-1].transpose(0, 1, 3, 2).reshape(9 * self.channels, -1)
        return (patches(gradient) @ flipped).reshape(*gradient.shape[:3], -1)


class Network:
    def __init__(self, random: np.random.Generator) -> None:
        self.first = Block(1, 8, random)
        self.second = Block(8, 16, random)
        self.head = Linear(7 * 7 * 16, len(CLASSES), random)

    def forward(self, pictures: np.ndarray) -> np.ndarray:
        features = self.second.forward(self.first.forward(pictures[..., None] / np.float32(255)))
        return self.head.forward(features.reshape(len(pictures), -1))

    def learn(self, pictures: np.ndarray, labels: np.ndarray, rate: float) -> None:
        logits = self.forward(pictures)
        gradient = np.exp(logits - logits.max(1, keepdims=True))
        gradient /= gradient.sum(1, keepdims=True)
        gradient[np.arange(len(labels)), labels] -= 1
        features = (gradient @ self.head.weights[:-1].T).reshape(-1, 7, 7, 16)
        self.head.learn(gradient, rate)
        self.first.learn(self.second.input_gradient(self.second.learn(features, rate)), rate)


def train(pictures: np.ndarray, labels: np.ndarray) -> Network:
    random = np.random.default_rng(0)
    network = Network(random)
    batches = np.concatenate([random.permutation(len(labels)) for _ in range(EPOCHS)]).reshape(-1, BATCH)
    for step, batch in enumerate(batches):
        progress = step / len(batches)
        network.learn(pictures[batch], labels[batch], PEAK_RATE * min(20 * progress, 1 - progress))
    return network


def to_onnx(network: Network) -> onnx.ModelProto:
    nodes, constants, x = [], {}, "image"
    for i, block in enumerate([network.first, network.second], 1):
        constants[f"w{i}"] = block.kernel().transpose(3, 2, 0, 1)
        constants[f"b{i}"] = block.linear.weights[-1]
        nodes += [
            helper.make_node("Conv", [x, f"w{i}", f"b{i}"], [f"c{i}"], f"conv{i}", pads=[1, 1, 1, 1]),
            helper.make_node("Relu", [f"c{i}"], [f"r{i}"], f"relu{i}"),
            helper.make_node("MaxPool", [f"r{i}"], [x := f"p{i}"], f"pool{i}", kernel_shape=[2, 2], strides=[2, 2]),
        ]
    constants["w3"] = network.head.weights[:-1].reshape(49, 16, -1).transpose(1, 0, 2).reshape(49 * 16, -1)
    constants["b3"] = network.head.weights[-1]
    nodes += [
        helper.make_node("Flatten", [x], ["features"], "flatten"),
        helper.make_node("Gemm", ["features", "w3", "b3"], ["logits"], "classify"),
        helper.make_node("Softmax", ["logits"], ["probabilities"], "softmax"),
    ]
    graph = helper.make_graph(
        nodes,
        "fashion",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ["batch", 1, SIDE, SIDE])],
        [helper.make_tensor_value_info("probabilities", onnx.TensorProto.FLOAT, ["batch", len(CLASSES)])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)


def to_png(picture: np.ndarray) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", SIDE, SIDE, 8, 0, 0, 0, 0)
    rows = b"".join(b"\0" + row.tobytes() for row in picture)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(rows)) + chunk(b"IEND")


def read_set(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    def read(file: str, header_bytes: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((folder / file).read_bytes()), np.uint8, offset=header_bytes)

    return read(f"{name}-images-idx3-ubyte.gz", 16).reshape(-1, SIDE, SIDE), read(f"{name}-labels-idx1-ubyte.gz", 8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    dataset, here = parser.parse_args().dataset, Path(__file__).parent
    network = train(*read_set(dataset, "train"))
    pictures, labels = read_set(dataset, "t10k")
    guesses = np.concatenate([network.forward(part).argmax(1) for part in np.split(pictures, 100)])
    print(f"Test accuracy: {np.mean(guesses == labels):.2%}")

    onnx.save(to_onnx(network), here / "fashion.onnx")
    (here / "labels.txt").write_text("".join(f"{name}\n" for name in CLASSES))
    (here / "images").mkdir(exist_ok=True)
    for label, name in enumerate(CLASSES):  # the first of each class, whether or not the network gets it right
        (here / "images" / f"{name}.png").write_bytes(to_png(pictures[np.argmax(labels == label)]))


if __name__ == "__main__":
    main()
