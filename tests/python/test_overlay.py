from concurrent.futures import ThreadPoolExecutor

import pytest
import systola
from conftest import DEMO_MODEL, assert_same, random_feeds
from fake_pynq import Overlay


def check_against_emulator(session, tmodel, seed, runs=1):
    feeds = random_feeds(session, seed, runs)
    assert_same(session.run(feeds), systola.Session(tmodel).run(feeds))


@pytest.mark.parametrize("settings", [{"dma_length_bits": 14}, {"syncs_whole_buffers": True}])
def test_gives_the_emulators_bits(board_model, settings):
    overlay = Overlay("pynqz1", **settings)
    with systola.Session(board_model, overlay) as session:
        check_against_emulator(session, board_model, 1, runs=2)
        assert session.step_times["device"] > 0 and session.cycles is None
        assert 0 < overlay.device.allocated_bytes() < 8 << 20, "a quarter of the two banks"
    assert overlay.device.allocated_bytes() == 0


def test_two_sessions_share_an_overlay(demo, tmp_path):
    overlay = Overlay("pynqz1")
    tmodels = [demo, systola.compile(DEMO_MODEL, "pynqz1", tmp_path, strategy="local-isolated")]
    sessions = [systola.Session(tmodel, overlay) for tmodel in tmodels]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(check_against_emulator, sessions, tmodels, [1, 2], [2, 2]))


def test_names_the_cause_of_each_failure(demo):
    with pytest.raises(systola.Error, match="cannot allocate .* bytes .*bad_alloc.*cma="):
        systola.Session(demo, Overlay("pynqz1", pool_bytes=200_000))
    with pytest.raises(systola.Error, match="another architecture"):
        systola.Session(demo, Overlay("pynqz1_ext"), timeout=0.005)

    overlay = Overlay("pynqz1")
    session = systola.Session(demo, overlay)
    overlay.device.fail_next_transfer(0x40)
    with pytest.raises(systola.Error, match="decode error"):
        session.run(random_feeds(session, 1))
    check_against_emulator(session, demo, 1)

    overlay.loaded = False
    with pytest.raises(systola.Error, match="not in the FPGA"):
        session.run(random_feeds(session, 1))


def test_finds_the_dma(demo):
    overlay = Overlay("pynqz1")
    overlay.ip_dict["feeder"] = overlay.ip_dict.pop("axi_dma_0")
    systola.Session(demo, overlay)
    overlay.ip_dict["camera"] = {**overlay.ip_dict["feeder"], "phys_addr": 0x40410000}
    with pytest.raises(systola.Error, match="'feeder', 'camera'.*dma="):
        systola.Session(demo, overlay)
    systola.Session(demo, overlay, dma="feeder")
    overlay.ip_dict.clear()
    with pytest.raises(systola.Error, match="no AXI DMA"):
        systola.Session(demo, overlay)
