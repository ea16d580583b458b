#!/usr/bin/env python3
"""Ranks sentences by how near their meaning is to a question, with MiniLM on the 8-bit core.

Needs systola, onnxruntime, huggingface_hub and tokenizers. The model is downloaded from Hugging Face on first use.
It exits with status 1 if the core's order is not the float model's.
"""

import argparse
import sys
import tempfile

import numpy as np
import onnxruntime
import systola
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
QUESTION = "How do I keep my vegetables alive in a dry summer?"
SENTENCES = [
    "The train to the coast leaves at half past nine.",
    "Water the tomatoes early in the morning when there is a drought.",
    "August was the hottest month that the town has recorded.",
    "Chop the onions and carrots, and fry them gently in oil.",
    "The compiler turns a network into instructions for the chip.",
    "A layer of straw stops the soil from drying out.",
]
# The compiler chooses its scales from these. They differ from the sentences that are ranked, as they would in use.
SAMPLES = [
    "Who won the match last night?",
    "Please send the invoice to our office in Lisbon before the end of the month.",
    "Whales sing to each other across hundreds of kilometres of open sea.",
    "It was a dull book, and I gave up after forty pages.",
    "Restart the router, wait for the green light, and try again.",
    "Hello!",
    "In 1969, two astronauts walked on the Moon while a third stayed in orbit and waited for them to come back.",
    "Knead the dough for ten minutes, then leave it somewhere warm to rise.",
]

Feeds = dict[str, np.ndarray]


def tokenize(sentences: list[str], length: int) -> Feeds:
    """The model's inputs, with one row for each sentence, padded or cut to the same length."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding(length=length)
    tokenizer.enable_truncation(length)
    rows = tokenizer.encode_batch(sentences)
    return {
        "input_ids": np.array([row.ids for row in rows], np.int64),
        "attention_mask": np.array([row.attention_mask for row in rows], np.int64),
        "token_type_ids": np.array([row.type_ids for row in rows], np.int64),
    }


def similarities(states: np.ndarray, feeds: Feeds) -> np.ndarray:
    """The cosine between the first sentence and each other one. A sentence's meaning is the sum of its tokens'."""
    meanings = (states * feeds["attention_mask"][..., None]).sum(axis=1)
    meanings /= np.linalg.norm(meanings, axis=1, keepdims=True)
    return np.asarray(meanings[1:] @ meanings[0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("question", nargs="?", default=QUESTION)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument("--arch", default="kv260_int8", help="an 8-bit preset or a .tarch (default: %(default)s)")
    parser.add_argument("--device", default="emulator", choices=["emulator", "rtl"], help="(default: %(default)s)")
    parser.add_argument("--tokens", type=int, default=32, help="longer sentences are cut (default: %(default)s)")
    options = parser.parse_args()

    model = hf_hub_download(MODEL, "onnx/model.onnx")
    feeds = tokenize([options.question, *options.sentences], options.tokens)
    with tempfile.TemporaryDirectory() as folder:
        tmodel = systola.compile(
            model,
            options.arch,
            folder,
            input_shapes={name: [1, options.tokens] for name in feeds},
            calibration=tokenize(SAMPLES, options.tokens),
            host_ops="ends",
        )
        with systola.Session(tmodel, device=options.device) as session:
            on_core = similarities(session.run(feeds)["last_hidden_state"], feeds)
            if session.cycles is not None:
                print(f"A sentence takes {session.cycles:,} cycles on the simulated RTL.")
    in_floats = similarities(onnxruntime.InferenceSession(model).run(None, feeds)[0], feeds)

    print(f"{options.question}\n\n  core  float")
    order = np.argsort(-on_core)
    for index in order:
        print(f"{on_core[index]:6.3f} {in_floats[index]:6.3f}  {options.sentences[index]}")
    agrees = np.array_equal(order, np.argsort(-in_floats))
    print(f"\nThe float model gives {'the same' if agrees else 'another'} order.")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
