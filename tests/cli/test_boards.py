"""`rtl --board`: each board's scripts run under tclsh, and the design that they build is checked.

The names of the IP's pins, ports and address segments are those in block designs that Vivado exported.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

RECORDER = Path(__file__).with_name("vivado_recorder.tcl")

BOARDS = {
    "pynqz1": ("pynqz1", "xc7z020clg400-1", "pynq-z1", 64, 50, 0x40400000, 512 << 20),
    "pynqz2": ("pynqz1_ext", "xc7z020clg400-1", "pynq-z2", 64, 50, 0x40400000, 512 << 20),
    "ultra96v2": ("ultra96v2", "xczu3eg-sbva484-1-i", "ultra96v2", 128, 100, 0xA0000000, 2 << 30),
    "kv260": ("kv260_ext", "xck26-sfvc784-2LV-c", "kv260_som", 128, 100, 0xA0000000, 2 << 30),
    "zcu104": ("zcu104", "xczu7ev-ffvc1156-2-e", "zcu104", 128, 100, 0xA0000000, 2 << 30),
}
INT8_PORTS = {"pynqz1": 2, "ultra96v2": 1, "kv260": 4, "zcu104": 4}


def run_vivado(folder, *settings):
    command = ["tclsh", RECORDER, Path(folder, "build.tcl"), *settings]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def built_clock(folder, preset):
    """The bitstream, its .hwh and .xsa, the report and the record in the design must all be of one clock."""
    names = [f"top_{preset}.{suffix}" for suffix in ("bit", "hwh", "xsa")]
    (text,) = {Path(folder, name).read_text() for name in (*names, "timing.rpt")}
    mhz, record = text.split()
    if preset.endswith("int8"):  # whose record is for an input of 100 MHz, where Vivado may have 99.999
        assert int(record) - 0x53800000 == pytest.approx(1000 * float(mhz), rel=2e-5, abs=1)
    else:
        assert int(record) - 0x53000000 == pytest.approx(1000 * float(mhz), abs=0.51)
    return float(mhz)


class Design:
    """What the recorded calls build, and what Vivado would want of it."""

    def __init__(self, record):
        self.calls = [line.split("\t")[1:] for line in record.splitlines() if line.startswith("@")]
        self.cells = {name: kind for *_, kind, name in self.arguments("create_bd_cell")}
        self.settings = {name: {} for name in self.cells}
        for option, words, cell in self.arguments("set_property"):
            if option == "-dict":
                pairs = words.replace("CONFIG.", "").split()
                self.settings[cell].update(zip(pairs[::2], pairs[1::2], strict=True))
        self.drivers = {pin: driver for driver, pin in self.arguments("connect_bd_net")}
        self.slaves = dict(self.arguments("connect_bd_intf_net"))
        self.addresses = {
            (space, segment, int(offset, 16), int(size, 16))
            for _, offset, _, size, _, space, segment in self.arguments("assign_bd_address")
        }
        self.is_zynq7000 = self.cells["ps"].endswith("processing_system7")

    def arguments(self, command):
        return [call[1:] for call in self.calls if call[0] == command]

    def converters(self):
        return [name for name, kind in self.cells.items() if kind.endswith("smartconnect")]

    def processor_ports(self):
        """For each port that is switched on: its clock pin and its DDR segment."""
        on = [key for key, value in self.settings["ps"].items() if value == "1"]
        if self.is_zynq7000:
            names = [key.removeprefix("PCW_USE_") for key in on if key.startswith("PCW_USE_")]
            return {f"ps/{name}": (f"ps/{name}_ACLK", f"ps/{name}/{name[-3:]}_DDR_LOWOCM") for name in names}
        ports = {"ps/M_AXI_HPM0_FPD": ("ps/maxihpm0_fpd_aclk", None)} if "PSU__USE__M_AXI_GP0" in on else {}
        for k, name in enumerate(["HPC0", "HPC1", "HP0", "HP1", "HP2", "HP3"]):
            if f"PSU__USE__S_AXI_GP{k}" in on:
                ports[f"ps/S_AXI_{name}_FPD"] = (f"ps/saxi{name.lower()}_fpd_aclk", f"ps/SAXIGP{k}/{name}_DDR_LOW")
        return ports

    def wanted_drivers(self):
        clock, reset = ("ps/FCLK_CLK0", "ps/FCLK_RESET0_N") if self.is_zynq7000 else ("ps/pl_clk0", "ps/pl_resetn0")
        # Nothing on the way to the clock record may depend on the MMCM.
        control_pins = [pin for name, (pin, _) in self.processor_ports().items() if name.startswith("ps/M_")]
        wanted = dict.fromkeys(["reset/slowest_sync_clk", "control/aclk", "clock_record/s_axi_aclk"], clock)
        wanted |= dict.fromkeys(control_pins, clock)
        wanted |= dict.fromkeys(["control/aresetn", "clock_record/s_axi_aresetn"], "reset/peripheral_aresetn")
        wanted |= {"reset/ext_reset_in": reset, "clock_record/gpio_io_i": "closed_khz/dout"}

        clocked = ["core/clock", "axi_dma_0/s_axi_lite_aclk", "axi_dma_0/m_axi_mm2s_aclk"]
        clocked += [f"{name}/aclk" for name in self.converters()] + [pin for pin, _ in self.processor_ports().values()]
        held = ["core/reset", "axi_dma_0/axi_resetn", *(f"{name}/aresetn" for name in self.converters())]
        if "clocks" not in self.cells:
            return dict.fromkeys(clocked, clock) | dict.fromkeys(held, "reset/peripheral_aresetn") | wanted
        wanted |= dict.fromkeys(["clocks/clk_in1", "to_dma/s_axi_aclk"], clock)
        wanted |= dict.fromkeys(["clocks/resetn", "core_reset/ext_reset_in"], reset)
        wanted |= dict.fromkeys(["core_reset/dcm_locked", "mmcm_state/In1"], "clocks/locked")
        wanted |= {"mmcm_state/In0": "lowest_khz/dout", "clock_record/gpio2_io_i": "mmcm_state/dout"}
        wanted |= {"core/clock_2x": "clocks/clk_out1", "to_dma/s_axi_aresetn": "reset/peripheral_aresetn"}
        clocked += ["core_reset/slowest_sync_clk", "to_dma/m_axi_aclk"]
        held += ["to_dma/m_axi_aresetn"]
        return dict.fromkeys(clocked, "clocks/clk_out2") | dict.fromkeys(held, "core_reset/peripheral_aresetn") | wanted

    def wanted_buses(self, top_ports):
        """Vivado groups the top's ports into buses by their prefixes."""
        buses = {f"core/{port.rpartition('_')[0]}" for port in top_ports if f"core/{port}" not in self.drivers}
        buses |= {f"axi_dma_0/{name}" for name in ("S_AXI_LITE", "M_AXI_MM2S", "M_AXIS_MM2S")}
        buses |= {f"{name}/{side}" for name in self.converters() for side in ("S00_AXI", "M00_AXI")}
        buses |= {"control/M01_AXI", "clock_record/S_AXI"}
        buses |= {"to_dma/S_AXI", "to_dma/M_AXI"} if "clocks" in self.cells else set()
        return sorted(buses | set(self.processor_ports()))

    def destination(self, master):
        cell = self.slaves[master].split("/")[0]
        if cell == "to_dma":
            return self.destination("to_dma/M_AXI")
        return self.destination(f"{cell}/M00_AXI") if cell in self.converters() else self.slaves[master]


@pytest.mark.parametrize(
    ("board", "is_int8"), [(name, False) for name in BOARDS] + [(name, True) for name in INT8_PORTS]
)
def test_connects_every_port_clock_reset_and_segment(systola, board, is_int8):
    preset, part, board_files, width, clock, dma_address, ddr_bytes = BOARDS[board]
    preset, clock, dram_ports = (f"{board}_int8", 2 * clock, INT8_PORTS[board]) if is_int8 else (preset, clock, 2)
    printed = systola("rtl", "-a", preset, "--board", board, "-t", "it's $mine").stdout
    assert shlex.split(printed.splitlines()[-1]) == ["vivado", "-mode", "batch", "-source", "it's $mine/build.tcl"]
    folder = Path("it's $mine")
    result = run_vivado(folder, "pll_mhz", "1199.988", "path_ns", "4")
    assert result.returncode == 0, result.stderr
    design = Design(result.stdout)

    top = (folder / f"top_{preset}.v").read_text()
    ports = re.findall(r"^\s*(?:input|output)\b.*?(\w+),?$", re.sub(r"`ifdef.*?`endif", "", top, flags=re.S), re.M)
    assert len(ports) == 6 + is_int8 + 38 * dram_ports and re.search(rf"\[\s*{width - 1}:0\]\s*instruction_tdata", top)
    buses = ":".join(["instruction", *(f"m_axi_dram{k}" for k in range(dram_ports))])
    assert is_int8 == bool(re.search(rf"ASSOCIATED_BUSIF {buses},.*\n.*\bclock,", top))
    assert design.cells["core"] == f"top_{preset}"
    fan = {"fan/Din": "ps/emio_ttc0_wave_o", "fan_en_b": "fan/Dout"} if board == "kv260" else {}
    assert design.drivers == design.wanted_drivers() | fan
    assert sorted(end for ends in design.arguments("connect_bd_intf_net") for end in ends) == design.wanted_buses(ports)
    assert design.destination("axi_dma_0/M_AXIS_MM2S") == "core/instruction"

    masters = {f"core/m_axi_dram{k}": f"core/m_axi_dram{k}" for k in range(dram_ports)}
    masters["axi_dma_0/Data_MM2S"] = "axi_dma_0/M_AXI_MM2S"
    segments = {space: design.processor_ports()[design.destination(master)][1] for space, master in masters.items()}
    wanted = {space: (segment, 0, ddr_bytes) for space, segment in segments.items()}
    registers = {"axi_dma_0/S_AXI_LITE/Reg": dma_address, "clock_record/S_AXI/Reg": dma_address + 0x8000}
    assert design.addresses == {(space, *where) for space, where in wanted.items()} | {
        ("ps/Data", segment, address, 0x1000) for segment, address in registers.items()
    }
    assert design.slaves["control/M01_AXI"] == "clock_record/S_AXI" and design.settings["control"]["NUM_MI"] == "2"
    controller_port = {"HP0": 0, "HP1": 0, "HP2": 1, "HP3": 1}
    if not design.is_zynq7000:
        controller_port = {"HP0": 0, "HP1": 1, "HP2": 1, "HP3": 2, "HPC0": 3}
    *drams, instructions = (controller_port[re.search(r"/(HPC?\d)_", segment)[1]] for segment in segments.values())
    assert len(set(drams)) == min(dram_ports, 3)
    assert design.is_zynq7000 or instructions not in drams
    (control,) = (port for port in design.processor_ports() if port.startswith("ps/M_"))
    assert design.destination(control) == "axi_dma_0/S_AXI_LITE"

    dma = design.settings["axi_dma_0"]
    assert (dma["c_include_sg"], dma["c_include_s2mm"], dma["c_sg_length_width"]) == ("0", "0", "26")
    assert dma["c_m_axi_mm2s_data_width"] == dma["c_m_axis_mm2s_tdata_width"] == str(width)
    asked = [value for key, value in design.settings["ps"].items() if key.endswith("FREQMHZ")]
    assert asked == [str(100 if is_int8 else clock)]
    assert design.is_zynq7000 or design.settings["ps"]["PSU__CRL_APB__PL0_REF_CTRL__SRCSEL"] == "IOPLL"
    assert design.arguments("create_project")[0][-1] == part
    assert ["board_part", f"*:{board_files}:part0:*", "project"] in design.arguments("set_property")
    assert ["verilog_define", "SYNTHESIS", "fileset"] in design.arguments("set_property")
    assert all(kind.count(":") in (0, 2) for kind in design.cells.values()), "no IP has a version"
    assert sorted(design.arguments("add_files")[0][-1].split()) == sorted(path.name for path in folder.glob("*.*v"))
    assert built_clock(folder, preset) == pytest.approx(clock, rel=1e-4)


def test_asks_for_exactly_twice_the_clock(systola):
    systola("rtl", "-a", "ultra96v2_int8", "--board", "ultra96v2")
    clocks = Design(run_vivado(".", "path_ns", "4").stdout).settings["clocks"]
    assert (clocks["CLKOUT1_REQUESTED_OUT_FREQ"], clocks["CLKOUT2_REQUESTED_OUT_FREQ"]) == ("399.996", "199.998")
    assert clocks["CLKOUT1_MATCHED_ROUTING"] == clocks["CLKOUT2_MATCHED_ROUTING"] == "true"
    for error in ("fast_divider_error", "multiplier_error"):
        assert "does not give exactly twice" in run_vivado(".", error, "0.125").stderr
    assert "where the MMCM needs 100" in run_vivado(".", "pll_mhz", "1066").stderr


@pytest.mark.parametrize(
    ("board", "pll_mhz", "clock", "made", "lowest"),
    [
        ("ultra96v2", "1499.985", 200, 200, 100),
        ("kv260", "999.99", 300, 300, 200),
        ("kv260", "999.99", 287, 284.375, 200),
        ("kv260", "999.99", 10, 10, 6.667),
        ("pynqz1", "1000", 150, 150, 75),
        ("pynqz1", "1000", "max", 231.25, 150),
    ],
)
def test_the_mmcm_makes_clocks_that_the_boards_pll_cannot(systola, board, pll_mhz, clock, made, lowest):
    systola("rtl", "-a", f"{board}_int8", "--board", board, "--clock", clock)
    result = run_vivado(".", "pll_mhz", pll_mhz, "path_ns", "3")
    assert result.returncode == 0, result.stderr
    assert built_clock(".", f"{board}_int8") == pytest.approx(made, rel=1e-4)
    assert f"CONFIG.CONST_VAL {round(1000 * lowest)}\tlowest_khz" in result.stdout


@pytest.mark.parametrize("path_ns", [3.3, 4.1, 5.2, 8])
def test_finds_the_highest_clock_of_an_8_bit_core(systola, path_ns):
    systola("rtl", "-a", "kv260_int8", "--board", "kv260", "--clock", "max")
    result = run_vivado(".", "path_ns", str(path_ns))
    assert result.returncode == 0, result.stderr
    assert 0.98 < built_clock(".", "kv260_int8") * path_ns / 1000 <= 1
    assert result.stdout.count("launch_runs") <= 9


def test_records_the_mmcms_range_and_lock(systola):
    systola("rtl", "-a", "pynqz1_int8", "--board", "pynqz1")
    settings = Design(run_vivado(".").stdout).settings
    assert settings["lowest_khz"]["CONST_WIDTH"] == settings["mmcm_state"]["IN0_WIDTH"] == "24"
    assert settings["clock_record"]["C_GPIO2_WIDTH"] == "25"
    assert settings["to_dma"] == {"PROTOCOL": "AXI4LITE", "ACLK_ASYNC": "1"}


def test_steps_the_clock_down_if_it_is_too_fast_for_a_cell(systola):
    systola("rtl", "-a", "ultra96v2", "--board", "ultra96v2", "--clock", "300")
    assert run_vivado(".", "path_ns", "2", "cell_limit_mhz", "260").returncode == 0
    assert built_clock(".", "ultra96v2") == pytest.approx(250, rel=1e-4)


def test_drives_the_kv260s_fan(systola):
    systola("rtl", "-a", "kv260_ext", "--board", "kv260")
    design = Design(run_vivado(".").stdout)
    assert ["-fileset", "constrs_1", "-norecurse", "fan.xdc"] in design.arguments("add_files")
    assert re.search(r"PACKAGE_PIN A12 IOSTANDARD LVCMOS33 .*get_ports fan_en_b", Path("fan.xdc").read_text())
    assert design.settings["fan"] == {"DIN_WIDTH": "3", "DIN_FROM": "2", "DIN_TO": "2"}
    assert design.settings["ps"]["PSU__TTC0__WAVEOUT__IO"] == "EMIO"


@pytest.mark.parametrize(("clock", "made"), [(250, 250), (160, 150), (10, 10)])
def test_builds_at_the_fastest_clock_within_the_request(systola, clock, made):
    systola("rtl", "-a", "ultra96v2", "--board", "ultra96v2", "--clock", clock)
    result = run_vivado(".", "path_ns", "3")
    assert result.stdout.count("launch_runs") == 1
    assert built_clock(".", "ultra96v2") == pytest.approx(made, rel=1e-4)
    assert ("below the" in result.stdout) == (made < clock)


@pytest.mark.parametrize("path_ns", [8.01, 9.5, 31, 95])
def test_steps_the_clock_down_until_timing_closes(systola, path_ns):
    systola("rtl", "-a", "pynqz1", "--board", "pynqz1", "--clock", "125")
    result = run_vivado(".", "pll_mhz", "1000", "path_ns", str(path_ns))
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("launch_runs") == 2 and "below the 125 MHz" in result.stdout
    assert 0.7 < built_clock(".", "pynqz1") * path_ns / 1000 <= 1


@pytest.mark.parametrize(("board", "pll_mhz", "highest_mhz"), [("pynqz1", 1000, 250), ("ultra96v2", 1500, 333)])
@pytest.mark.parametrize("path_ns", [2, 4.9, 7.3, 13.1])
def test_finds_the_highest_clock_that_closes(systola, board, pll_mhz, highest_mhz, path_ns):
    assert "the highest clock" in systola("rtl", "-a", board, "--board", board, "--clock", "max").stdout
    result = run_vivado(".", "pll_mhz", str(pll_mhz), "path_ns", str(path_ns))
    assert result.returncode == 0, result.stderr
    best = max(pll_mhz / n for n in range(1, 200) if pll_mhz / n <= min(highest_mhz, 1000 / path_ns))
    assert built_clock(".", board) == pytest.approx(best)
    assert result.stdout.count("launch_runs") <= 7


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["path_ns", "120"], "closes at no clock down to 10 MHz"),
        (["hold_slack", "-0.01"], "hold time is missed"),
        (["has_timed_paths", "0"], "timed no path"),
        (["progress", "40%"], "The build failed"),
        (["has_board_files", "0"], "lacks the board files for pynq-z1"),
    ],
)
def test_leaves_no_bitstream_unless_all_went_well(systola, settings, words):
    systola("rtl", "-a", "pynqz1", "--board", "PYNQ-Z1", "--clock", "125")
    result = run_vivado(".", *settings)
    assert result.returncode != 0 and words in result.stderr
    assert not Path("top_pynqz1.bit").exists()


def test_fails_if_the_processing_system_ignores_the_clock(systola):
    systola("rtl", "-a", "ultra96v2", "--board", "ultra96v2", "--clock", "50")
    assert "stays at 100 MHz" in run_vivado(".", "keeps_override", "1").stderr


def test_suits_a_newer_vivado_and_finds_board_files(systola, monkeypatch):
    systola("rtl", "-a", "kv260_ext", "--board", "kv260", "-t", "out")
    monkeypatch.setenv("SYSTOLA_BOARD_FILES", "files")
    design = Design(run_vivado("out", "has_utility_ip", "0").stdout)
    assert design.cells["fan"].endswith("inline_hdl:ilslice") and design.cells["closed_khz"].endswith(":ilconstant")
    assert design.arguments("set_param") == [["board.repoPaths", f"{{{Path('files').resolve()}}}"]]


def test_suits_an_older_vivado_and_keeps_a_name_as_text(systola, root):
    shutil.copy(root / "arch/pynqz1.tarch", "a [exit 7] $b.tarch")
    systola("rtl", "-a", "a [exit 7] $b.tarch", "--board", "pynqz1", "-t", "out")
    assert run_vivado("out", "generated", "srcs").returncode == 0
    assert Path("out/top_a__exit_7___b.hwh").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-a ultra96v2 --board pynqz1", "needs 272 DSPs where 220 are free, so lower array_size"),
        ("-a ultra96v2 --board pynqz1", "block RAMs where 135.5 are free"),
        ("-a pynqz1 --board pynqz1 -d 128", "64 bits wide, not 128"),
        ("-a pynqz1 --board pynqz1 --clock 300", "from 10 to 250"),
        ("-a pynqz1 --board pynqz1 --enable-status", "status or sample stream"),
        ("-a pynqz1 --board ultra96v2 --use-xilinx-ultra-ram", "no UltraRAM"),
        ("-a pynqz1_int8 --board pynqz1 --clock 240", "DSPs run at twice that, so on pynqz1 it can be 232 at most"),
        ("-a ultra96v2_int8 --board pynqz1", "Set dsp_generation to 1"),
        ("-a pynqz1 --clock 100", "needs --board"),
        ("-a pynqz1 --clock max", "needs --board"),
    ],
)
def test_refuses_what_the_board_cannot_hold(systola, arguments, words):
    assert words in systola.refuses("rtl", *arguments.split(), "-t", "out")
    assert not Path("out").exists()


def test_run_looks_before_it_touches_the_fabric(systola, relu):
    """On a folder that plays the board's root."""
    Path("x.csv").write_text("1,2,3,4,5,6,7,8\n")
    run = ["run", "-m", relu([1, 8]), "-i", "x.csv", "--system-root", "board"]
    assert "not a Zynq" in systola.refuses(*run)

    manager = Path("board/sys/class/fpga_manager/fpga0")
    manager.mkdir(parents=True)
    (manager / "name").write_text("Xilinx ZynqMP FPGA Manager\n")
    (manager / "state").write_text("operating\n")
    assert "usually at 0xa0000000" in systola.refuses(*run, "--dma-address", "0x40400000")
    assert "cannot open board/dev/mem" in systola.refuses(*run)

    # A mapping past the end of a file raises SIGBUS, as an address that the fabric lacks does.
    selftest = ["selftest", "-a", "pynqz1", "--system-root", "board"]
    Path("board/dev").mkdir()
    Path("board/dev/mem").touch()
    for command in (run, selftest):
        assert re.search("0xa0000000 with a bus error.*base.bit.*top_<arch>.bit", systola.refuses(*command))

    os.truncate("board/dev/mem", 0xA0010000)
    Path("board/dev/udmabuf0").write_bytes(bytes(1 << 20))
    attributes = Path("board/sys/class/u-dma-buf/udmabuf0")
    attributes.mkdir(parents=True)
    for name, text in {"phys_addr": "0x1f100000", "size": "1048576", "sync_for_cpu": "", "sync_for_device": ""}.items():
        (attributes / name).write_text(text)
    report = systola(*selftest, status=3).stdout
    assert re.match(r"DMA +failed +no AXI DMA answers", report) and report.endswith("Faulty: DMA.\n")
