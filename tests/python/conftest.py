import os
import sys
from pathlib import Path

import fake_pynq
import numpy as np
import pytest
import systola

ROOT = Path(__file__).parents[2]
DEMO_MODEL = ROOT / "demo/fashion.onnx"

sys.modules["pynq"] = fake_pynq


def random_feeds(session, seed, runs=1):
    random = np.random.default_rng(seed)
    return {x.name: random.random((runs * x.shape[0], *x.shape[1:]), np.float32) for x in session.get_inputs()}


def assert_same(found, wanted):
    assert list(found) == list(wanted)
    for name in wanted:
        np.testing.assert_array_equal(found[name], wanted[name])


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return systola.compile(DEMO_MODEL, "pynqz1", tmp_path_factory.mktemp("démo folder"))


@pytest.fixture(scope="session")
def board_model(tmp_path_factory):
    """The demo's, unless SYSTOLA_BOARD_MODEL names another."""
    return systola.compile(
        os.environ.get("SYSTOLA_BOARD_MODEL", DEMO_MODEL), "pynqz1", tmp_path_factory.mktemp("board")
    )
