"""Gives the C++ driver the registers and the memory of a PYNQ overlay."""

from __future__ import annotations

import importlib
import weakref
from typing import Any, Protocol

import numpy as np

from . import _native

_DMA_TYPE = "xilinx.com:ip:axi_dma:"
_USUAL_DMA = "axi_dma_0"


class Overlay(Protocol):
    """A `pynq.Overlay`, described so that this package does not need `pynq`."""

    ip_dict: Any
    device: Any

    def is_loaded(self) -> bool: ...


# Sessions on one overlay share its registers, through which they take turns.
_hosts: weakref.WeakKeyDictionary[Overlay, dict[str, _native.PynqHost]] = weakref.WeakKeyDictionary()


def require_loaded(overlay: Overlay) -> None:
    """Touching the registers of a bitstream that is not there hangs the processor."""
    try:
        is_loaded = overlay.is_loaded()
    except AttributeError:  # PYNQ 3 cannot tell after Overlay(download=False), by which the user vouches for it
        return
    if not is_loaded:
        raise _native.Error("the overlay is not in the FPGA, or another has replaced it. Call its download()")


def host_of(overlay: Overlay, dma: str | None) -> _native.PynqHost:
    require_loaded(overlay)
    name = _find_dma(overlay, dma)
    hosts = _hosts.setdefault(overlay, {})
    if name not in hosts:
        pynq = importlib.import_module("pynq")
        description, device = overlay.ip_dict[name], overlay.device
        registers = pynq.MMIO(description["phys_addr"], description["addr_range"], device=device)
        hosts[name] = _native.PynqHost(registers, lambda size: pynq.allocate((size,), np.uint8, target=device))
    return hosts[name]


def _find_dma(overlay: Overlay, wanted: str | None) -> str:
    names: list[str] = [name for name, ip in overlay.ip_dict.items() if ip.get("type", "").startswith(_DMA_TYPE)]
    if not names:
        raise _native.Error("the overlay has no AXI DMA, so it is not the accelerator's. See `systola rtl --board`")
    name = wanted or (names[0] if len(names) == 1 else _USUAL_DMA)
    if name not in names:
        raise _native.Error(f"the overlay's DMAs are {names}. Name the one that feeds the core with dma=")
    return name
