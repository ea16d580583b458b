#pragma once

#include <array>
#include <cstdint>

#include "arch/architecture.h"

namespace systola {

constexpr uint8_t kIdentityMark = 0x53;
constexpr int kIdentityBytes = 16;

/// How our core describes itself. Identify writes byte `second.address % 16` of this to the low eight bits of lane 0 of
/// one local vector, and zero to the rest of it. Tensil's hardware skips the opcode and leaves the vector as it was.
inline std::array<uint8_t, kIdentityBytes> identity_of(const Architecture& arch) {
  const auto byte = [](int64_t value) { return static_cast<uint8_t>(value); };
  return {kIdentityMark,
          byte(arch.format().bits),
          byte(arch.array_size),
          byte(arch.accumulator_bits),
          byte(arch.local_depth),
          byte(arch.local_depth >> 8),
          byte(arch.local_depth >> 16),
          byte(arch.accumulator_depth),
          byte(arch.accumulator_depth >> 8),
          byte(arch.accumulator_depth >> 16),
          byte(ceil_log2(arch.dram0_depth)),
          byte(ceil_log2(arch.dram1_depth)),
          byte(arch.simd_registers_depth),
          byte(arch.stride0_depth),
          byte(arch.stride1_depth),
          0};
}

}  // namespace systola
