#pragma once

// What the block design and the driver must agree on.

#include <cstdint>

namespace systola {

enum class ZynqFamily : uint8_t { Zynq7000, UltraScale };

/// Where the processor finds the registers of the AXI DMA.
constexpr uint64_t default_dma_address(ZynqFamily family) {
  return family == ZynqFamily::Zynq7000 ? 0x4040'0000 : 0xA000'0000;
}

/// Whether the processor sends accesses to `address` into the fabric.
constexpr bool is_fabric_address(ZynqFamily family, uint64_t address) {
  if (family == ZynqFamily::Zynq7000) return address >= 0x4000'0000 && address < 0xC000'0000;
  return (address >= 0x8000'0000 && address < 0xC000'0000) || (address >= 0x4'0000'0000 && address < 0x6'0000'0000);
}

}  // namespace systola
