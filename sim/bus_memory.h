#pragma once

#include <cstdint>
#include <span>

namespace systola {

/// The DRAM behind both of the core's AXI ports, at physical addresses. Returning false gives an error response.
class BusMemory {
 public:
  virtual ~BusMemory() = default;

  /// Asked for one whole aligned beat, so it may reach a little past the vectors that an instruction names.
  virtual bool read(uint32_t address, std::span<uint8_t> bytes) = 0;

  /// Called as a write lands, for each run of bytes whose strobes are set.
  virtual bool write(uint32_t address, std::span<const uint8_t> bytes) = 0;
};

}  // namespace systola
