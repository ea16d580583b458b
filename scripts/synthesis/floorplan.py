"""Constrains where nextpnr may place the cells of a netlist on the ECP5-85."""

import itertools
import re
from collections import Counter, defaultdict
from typing import Any

MULTIPLIER_ROWS = (10, 34, 58)
RAM_ROWS = (22, 46, 70, 82)
LOGIC_ROWS = [y for y in range(2, 94) if y not in MULTIPLIER_ROWS + RAM_ROWS]
LOGIC_COLUMNS = range(2, 125)

ROW = [(block + z, z) for block in [*range(4, 59, 9), *range(69, 115, 9)] for z in (0, 1, 4, 5)]
# Along the first row, back along the second, and along the third, so that neighbours in the list are close.
SITES = [f"X{x}/Y{y}/MULT18_{z}" for i, y in enumerate(MULTIPLIER_ROWS) for x, z in (ROW[::-1] if i % 2 else ROW)]


def operand_bits(cell: dict[str, Any]) -> set[int]:
    ports = [bits for port, bits in cell["connections"].items() if re.fullmatch(r"[AB]\d+", port)]
    return {bit for bits in ports for bit in bits if isinstance(bit, int)}


def pin_multipliers(top: dict[str, Any]) -> None:
    """Spreads them evenly over the sites, in the order of the design's hierarchy.

    nextpnr leaves the last multipliers that it places wherever a site is free, up to a die's width from their
    registers, and never moves them back. That wire then sets the clock of any design with many multipliers.
    """
    cells = [cell for cell in top["cells"].values() if cell["type"] == "MULT18X18D"]
    if len(cells) > len(SITES):
        raise SystemExit(f"the design has {len(cells)} multipliers and the ECP5-85 {len(SITES)}; use a smaller array")
    users = Counter(bit for cell in cells for bit in operand_bits(cell))
    names = defaultdict(list)
    for name, net in top["netnames"].items():
        for bit in users.keys() & net["bits"]:
            names[bit].append(name)

    def place_in_hierarchy(cell: dict[str, Any]) -> list[int | str]:
        """Yosys names cells after any neighbour, so this takes the deepest name of the least shared operand."""
        _, _, name = min((users[bit], -name.count("."), name) for bit in operand_bits(cell) for name in names[bit])
        return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name)]

    for index, cell in enumerate(sorted(cells, key=place_in_hierarchy)):
        cell["attributes"]["BEL"] = SITES[index * len(SITES) // len(cells)]


def block_rows(top: dict[str, Any], period: int) -> None:
    """Fills one row in each period with unconnected LUTs, which leaves its wires to the neighbours.

    nextpnr's placers ignore congestion, and pack a small design's crossbar tighter than it can be routed. Whole rows,
    since carry chains run along them.
    """
    for y in LOGIC_ROWS[1::period]:
        for x, part, lut in itertools.product(LOGIC_COLUMNS, "ABCD", (0, 1)):
            site = f"X{x}/Y{y}/SLICE{part}.K{lut}"
            top["cells"][f"blocked {site}"] = {
                "type": "LUT4",
                "parameters": {"INIT": "0" * 16},
                "attributes": {"BEL": site},
                "port_directions": {},
                "connections": {},
            }
