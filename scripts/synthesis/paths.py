"""Finds the longest paths between the registers of a netlist for AMD's parts, for each pair of clocks.

The delays are the cells' alone, without wires. They follow Yosys's library, which describes the 7 series, so they rank
paths and do not predict a clock.
"""

import itertools
import json
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

LUT_PICOSECONDS = [127, 238, 407, 472, 631, 642]  # from the last input to the first
# For each kind of cell with a clock: the time from the clock to an output, and the time that an input needs.
CLOCKED = {
    r"FD[RSCP]E": (303, 109),
    r"SRL.*": (1472, 173),
    r"RAMB.*|URAM288": (2454, 737),
    r"RAM\d.*": (1153, 453),
    r"DSP48E[12]": (329, 324),  # with the registers at its pins in use, as in the 8-bit core
}
CLOCK_PINS = ("C", "CLK", "WCLK", "CLKARDCLK")
PORTS = "ports"


class Arc(NamedTuple):
    """A way through a cell, from a net to the net that holds the arc."""

    source: int
    kind: str
    picoseconds: int
    levels: int


class End(NamedTuple):
    """Where a path starts or stops."""

    net: int
    clock: str
    kind: str
    picoseconds: int


@dataclass
class LongPath:
    levels: int
    picoseconds: int
    kinds: list[str]
    start: str
    stop: str

    def __str__(self) -> str:
        runs = [(kind, len(list(run))) for kind, run in itertools.groupby(self.kinds)]
        cells = ", ".join(kind if count == 1 else f"{count} x {kind}" for kind, count in runs)
        return f"{self.levels} LUT levels, {self.picoseconds / 1000:.2f} ns: {cells}\n      {self.start} -> {self.stop}"


@cache
def clocked_delays(kind: str) -> tuple[int, int] | None:
    return next((delays for pattern, delays in CLOCKED.items() if re.fullmatch(pattern, kind)), None)


@cache
def crossing(kind: str, source: str, source_bit: int, target: str, target_bit: int) -> tuple[int, int] | None:
    """The delay and the LUT levels from one pin of a cell to another, if a signal passes that way without a clock."""
    if kind == "INV":
        return LUT_PICOSECONDS[0], 1
    if kind.startswith("LUT"):
        return LUT_PICOSECONDS[int(kind[3]) - 1 - int(source[1])], 1
    if kind.startswith("MUXF"):
        return 296 if source == "S" else 223, 0
    if kind == "CARRY4":
        if source == "CI":
            return 114 if (target, target_bit) == ("CO", 3) else 334, 0
        return (580, 0) if source_bit + (source == "DI" and target == "O") <= target_bit else None
    if re.match(r"SRL|RAM\d", kind):
        address = {"SPO": r"A\d?", "O": r"A\d?", "Q": r"A\d?", "DPO": r"DPRA\d?"}.get(target, f"ADDR{target[-1]}")
        return (LUT_PICOSECONDS[-1], 1) if re.fullmatch(address, source) else None
    if clocked_delays(kind) is None:
        sys.exit(f"the delays of a {kind} are not known; add them to {__file__}")
    return None


@dataclass
class Netlist:
    """A design with its hierarchy taken out."""

    modules: dict[str, Any]
    arcs: dict[int, list[Arc]] = field(default_factory=dict)
    starts: list[End] = field(default_factory=list)
    stops: list[End] = field(default_factory=list)
    registers: dict[End, int] = field(default_factory=dict)  # the net that a stop's flip-flop drives
    scopes: list[tuple[str, Any, dict[int, int]]] = field(default_factory=list)
    port_names: dict[int, str] = field(default_factory=dict)
    numbers: Iterator[int] = field(default_factory=itertools.count)

    def add_top(self, module: Any) -> None:
        nets: dict[int, int] = {}
        for name, port in module["ports"].items():
            for bit in port["bits"]:
                if isinstance(bit, int):
                    net = nets.setdefault(bit, next(self.numbers))
                    self.port_names[net] = name
                    (self.starts if port["direction"] == "input" else self.stops).append(End(net, PORTS, "port", 0))
        self.add_module("", module, nets)

    def add_module(self, prefix: str, module: Any, nets: dict[int, int]) -> None:
        self.scopes.append((prefix, module, nets))
        for name, cell in module["cells"].items():
            pins = [
                (pin, index, nets[bit] if bit in nets else nets.setdefault(bit, next(self.numbers)))
                for pin, bits in cell["connections"].items()
                for index, bit in enumerate(bits)
                if isinstance(bit, int)
            ]
            inner = self.modules.get(cell["type"])
            if inner and not inner["attributes"].get("blackbox"):
                self.add_instance(f"{prefix}{name}.", inner, pins)
            elif pins:
                self.add_cell(cell, pins)

    def add_instance(self, prefix: str, module: Any, pins: list[tuple[str, int, int]]) -> None:
        nets: dict[int, int] = {}
        for pin, index, net in sorted(pins, key=lambda pin: module["ports"][pin[0]]["direction"]):
            bit = module["ports"][pin]["bits"][index]
            # Several ports may share a net.
            if isinstance(bit, int) and nets.setdefault(bit, net) != net:
                self.arcs.setdefault(net, []).append(Arc(nets[bit], "", 0, 0))
        self.add_module(prefix, module, nets)

    def add_cell(self, cell: Any, pins: list[tuple[str, int, int]]) -> None:
        kind = cell["type"]
        inputs = [pin for pin in pins if cell["port_directions"][pin[0]] == "input"]
        outputs = [pin for pin in pins if cell["port_directions"][pin[0]] == "output"]
        if delays := clocked_delays(kind):
            clock = next(net for pin in CLOCK_PINS for name, _, net in inputs if name == pin and net in self.port_names)
            self.starts += [End(net, self.port_names[clock], kind, delays[0]) for _, _, net in outputs]
            stops = [End(net, self.port_names[clock], kind, delays[1]) for _, _, net in inputs if net != clock]
            self.stops += stops
            self.registers.update((stop, outputs[0][2]) for stop in stops if kind.startswith("FD"))
            if not re.match(r"SRL|RAM\d", kind):
                return
        for (source, source_bit, source_net), (target, target_bit, net) in itertools.product(inputs, outputs):
            if way := crossing(kind, source, source_bit, target, target_bit):
                self.arcs.setdefault(net, []).append(Arc(source_net, kind, *way))

    def name_of(self, net: int) -> str:
        names = [
            prefix + name
            for prefix, module, nets in self.scopes
            for bit in [bit for bit, number in nets.items() if number == net]
            for name, wire in module["netnames"].items()
            if not wire["hide_name"] and bit in wire["bits"]
        ]
        return min(names, key=lambda name: (not name.endswith("_q"), len(name), name), default="(unnamed)")


class Reach(NamedTuple):
    levels: int
    picoseconds: int
    kind: str
    net: int
    before: "Reach | None"


Rank = Callable[[Reach], tuple[int, int]]


def longest_from(netlist: Netlist, clock: str, rank: Rank) -> dict[str, LongPath]:
    """For each clock, the path to its registers that ranks highest among those that `clock` launches."""
    starts = [end for end in netlist.starts if end.clock == clock]
    launched = {end.net: Reach(0, end.picoseconds, end.kind, end.net, None) for end in starts}

    @cache
    def reach(net: int) -> Reach | None:
        ways = [
            Reach(before.levels + arc.levels, before.picoseconds + arc.picoseconds, arc.kind, net, before)
            for arc in netlist.arcs.get(net, ())
            if (before := reach(arc.source))
        ]
        return max([*ways, launched[net]] if net in launched else ways, key=rank, default=None)

    best: dict[str, Reach] = {}
    for end in netlist.stops:
        if before := reach(end.net):
            stop = netlist.registers.get(end, end.net)
            way = Reach(before.levels, before.picoseconds + end.picoseconds, end.kind, stop, before)
            best[end.clock] = max(best.get(end.clock, way), way, key=rank)

    paths = {}
    for target, last in best.items():
        steps = [last]
        while steps[0].before:
            steps.insert(0, steps[0].before)
        kinds = [re.sub(r"LUT\d|INV", "LUT", step.kind) for step in steps if step.kind]
        names = netlist.name_of(steps[0].net), netlist.name_of(last.net)
        paths[target] = LongPath(last.levels, last.picoseconds, kinds, *names)
    return paths


@dataclass
class Paths:
    """By the clock that launches them and the clock that captures them."""

    deepest: dict[tuple[str, str], LongPath]
    slowest: dict[tuple[str, str], LongPath]


def find_paths(file: Path) -> Paths:
    """`file` comes from Yosys's write_json."""
    netlist = Netlist(json.loads(file.read_text())["modules"])
    netlist.add_top(next(module for module in netlist.modules.values() if module["attributes"].get("top")))

    def longest(rank: Rank) -> dict[tuple[str, str], LongPath]:
        return {
            (source, target): path
            for source in sorted({end.clock for end in netlist.starts})
            for target, path in sorted(longest_from(netlist, source, rank).items())
        }

    return Paths(longest(lambda way: (way.levels, way.picoseconds)), longest(lambda way: (way.picoseconds, way.levels)))


def print_paths(paths: Paths) -> None:
    for (source, target), deepest in paths.deepest.items():
        print(
            f"From {source} to {target}\n  deepest: {deepest}\n  slowest: {paths.slowest[source, target]}", flush=True
        )
