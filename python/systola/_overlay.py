"""Gives the C++ driver the registers and the memory of a PYNQ overlay."""

from __future__ import annotations

import contextlib
import importlib
import weakref
from typing import Any, Protocol

import numpy as np

from . import _native

_DMA_TYPE = "xilinx.com:ip:axi_dma:"
_USUAL_DMA = "axi_dma_0"
_RECORD_BYTES = 4096


class Overlay(Protocol):
    """A `pynq.Overlay`, described so that this package does not need `pynq`."""

    ip_dict: Any
    device: Any

    def is_loaded(self) -> bool: ...


# Sessions on one overlay share its registers, through which they take turns.
_hosts: weakref.WeakKeyDictionary[Overlay, dict[str, _native.PynqHost]] = weakref.WeakKeyDictionary()


def require_loaded(overlay: Overlay) -> None:
    """Touching the registers of a bitstream that is not there hangs the processor, or raises SIGBUS."""
    with contextlib.suppress(AttributeError):  # PYNQ 3 cannot tell after Overlay(download=False)
        if not overlay.is_loaded():
            raise _native.Error("the overlay is not in the FPGA, or another has replaced it. Call its download()")
    # Nor does it know what another process has loaded.
    for host in _hosts.get(overlay, {}).values():
        host.check_mapped()


def native_device(device: str | Overlay, dma: str | None) -> str | _native.PynqHost:
    if isinstance(device, str):
        if dma is not None:
            raise _native.Error("dma= names a part of an overlay, and the device is not one")
        return device
    if not hasattr(device, "ip_dict"):
        raise TypeError(f"expected a device's name or a pynq.Overlay, not a {type(device).__name__}")
    name = _find_dma(device, dma)
    hosts = _hosts.setdefault(device, {})
    if name not in hosts:
        hosts[name] = _make_host(device, name)
    require_loaded(device)
    return hosts[name]


def _make_host(overlay: Overlay, dma: str) -> _native.PynqHost:
    pynq = importlib.import_module("pynq")
    device, address = overlay.device, overlay.ip_dict[dma]["phys_addr"]
    # PYNQ's reads are not guarded, so the clock's record is read only where the design says that it has one.
    has_record = any(ip.get("phys_addr") == address + _native.clock_record_offset for ip in overlay.ip_dict.values())
    return _native.PynqHost(
        pynq.MMIO(address, _native.clock_record_offset + _RECORD_BYTES, device=device),
        lambda size: pynq.allocate((size,), np.uint8, target=device, cacheable=True),
        lambda: pynq.Clocks.fclk0_mhz if has_record else None,
    )


def _find_dma(overlay: Overlay, wanted: str | None) -> str:
    names: list[str] = [name for name, ip in overlay.ip_dict.items() if ip.get("type", "").startswith(_DMA_TYPE)]
    if not names:
        raise _native.Error(
            "the overlay has no AXI DMA, so it is not the accelerator's. Load top_<arch>.bit from `systola rtl --board`"
        )
    name = wanted or (names[0] if len(names) == 1 else _USUAL_DMA)
    if name not in names:
        raise _native.Error(f"the overlay's DMAs are {names}. Name the one that feeds the core with dma=")
    return name
