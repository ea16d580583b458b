from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from . import _native
from ._overlay import Overlay, native_device


@dataclass(frozen=True)
class Finding:
    part: str
    verdict: str  # "passed", "failed" or "untested"
    detail: str


@dataclass(frozen=True, repr=False)
class SelftestReport:
    """It prints as `systola selftest` does, and is true if no part failed."""

    findings: list[Finding]
    text: str

    @property
    def failed(self) -> list[str]:
        return [finding.part for finding in self.findings if finding.verdict == "failed"]

    def __bool__(self) -> bool:
        return not self.failed

    def __repr__(self) -> str:
        return self.text.rstrip()


def selftest(
    arch: str | os.PathLike[str],
    device: Literal["board"] | Overlay = "board",
    *,
    dma: str | None = None,
    timeout: float | None = None,
) -> SelftestReport:
    """Checks a board's bitstream, clock, DRAM ports and units against known answers.

    `arch` is the .tarch file or the preset that the bitstream was built from. The rest are as for a `Session`.
    """
    findings, text = _native.selftest(Path(arch), native_device(device, dma), timeout)
    return SelftestReport([Finding(*finding) for finding in findings], text)
