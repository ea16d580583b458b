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


def test_compares_the_clock_with_the_one_at_which_timing_closed(demo):
    systola.Session(demo, Overlay("pynqz1", closed_mhz=100))
    with pytest.raises(systola.Error, match="runs at 100 MHz, and timing closed at 71.429 MHz.*fclk0_mhz"):
        systola.Session(demo, Overlay("pynqz1", closed_mhz=71.429))


def test_survives_a_design_that_another_process_has_loaded(demo):
    overlay = Overlay("pynqz1")
    session = systola.Session(demo, overlay)
    overlay.device.load_another_design()
    with pytest.raises(systola.Error, match="bus error.*top_<arch>.bit"):
        session.run(random_feeds(session, 1))
    with pytest.raises(systola.Error, match="bus error"):
        systola.selftest("pynqz1", overlay)


def test_selftest():
    overlay = Overlay("pynqz1", closed_mhz=100)
    report = systola.selftest("pynqz1", overlay)
    assert report and {finding.verdict for finding in report.findings} == {"passed"}
    assert "100 MHz, at which timing closed" in str(report)

    report = systola.selftest("ultra96v2", overlay, timeout=0.005)
    assert not report and report.failed == ["bitstream"] and "another architecture" in str(report)
    with pytest.raises(systola.Error, match="checks a board"):
        systola.selftest("pynqz1", "emulator")
