from __future__ import annotations

import html
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _native
from ._compile import require_workstation
from ._pictures import PathLike


@dataclass(frozen=True, repr=False)
class Profile:
    """Where a model's cycles go. It prints as a table, and a notebook shows it as the HTML report."""

    report: dict[str, Any]  # as `systola profile --report` writes it
    clock: float  # in MHz
    text: str
    html: str
    trace: str  # for Perfetto

    @property
    def cycles(self) -> int:
        return int(self.report["cycles"])

    @property
    def utilization(self) -> float:
        return float(self.report["utilization"])

    @property
    def layers(self) -> list[dict[str, Any]]:
        return list(self.report["layers"])

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        # A frame of its own keeps the report's styles from the notebook's.
        return f'<iframe sandbox srcdoc="{html.escape(self.html)}" style="width:100%;height:48em;border:0"></iframe>'


def profile(
    tmodel: PathLike,
    *,
    estimate: bool = False,
    board: str | None = None,
    clock: float | None = None,
    axi_width: int | None = None,
    dram_latency: int | None = None,
) -> Profile:
    """Counts a compiled model's cycles on the RTL, layer by layer. The options are those of `systola profile`."""
    require_workstation()
    found = _native.profile(Path(tmodel), _native.BusRequest(board, clock, axi_width, dram_latency), estimate)
    return Profile(json.loads(found.pop("json")), **found)


def estimate(tmodel: PathLike, **options: Any) -> Profile:
    """The same from the compiler's cycle model, without the RTL."""
    return profile(tmodel, estimate=True, **options)
