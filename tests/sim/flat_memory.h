#pragma once

#include <algorithm>

#include "sim/bus_memory.h"
#include "support/integers.h"

namespace systola {

/// 64 KiB from address 0. Anything else gets an error response.
struct FlatMemory : BusMemory {
  Bytes bytes = Bytes(1 << 16);

  bool read(uint32_t address, std::span<uint8_t> target) override {
    if (address >= bytes.size()) return false;
    std::copy_n(&bytes[address], target.size(), target.begin());
    return true;
  }

  bool write(uint32_t address, std::span<const uint8_t> source) override {
    if (address >= bytes.size()) return false;
    std::ranges::copy(source, &bytes[address]);
    return true;
  }
};

}  // namespace systola
