#pragma once

// What instructions cost on Tensil's hardware, where next to nothing overlaps.

#include <cstdint>
#include <vector>

#include "arch/instruction.h"
#include "arch/target.h"

namespace systola {

/// For a SIMD instruction that reads and writes.
constexpr int kTensilSimdCycles = 4;

/// Loading a tile, and filling and emptying the array, beyond one cycle for each vector.
inline int64_t tensil_tile_cycles(const Target& target) { return 3 * int64_t{target.array_size}; }

/// What a DRAM read costs beyond its bus beats. A strided one takes a burst for each of its `strided_vectors`.
inline double tensil_transfer_overhead(const Bus& bus, int64_t strided_vectors) {
  const double round_trip = bus.dram_latency_cycles + 5;
  return round_trip + static_cast<double>(strided_vectors) * round_trip / 4;
}

/// An estimate of the cycle in which each instruction ends, and then of that in which the probe does.
std::vector<int64_t> estimate_tensil_ends(const Program& program, const Target& target);

}  // namespace systola
