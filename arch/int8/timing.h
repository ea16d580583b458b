#pragma once

// How long the 8-bit core takes, as estimates. The RTL has the last word.

#include <cstdint>
#include <span>
#include <vector>

#include "arch/int8/instruction.h"
#include "arch/isa/timing.h"
#include "arch/target.h"

namespace systola::int8 {

/// The finished sums that a unit may be ahead of the drain.
constexpr int kWaitingSums = 32;
/// From an instruction's last read until one that waits for it can start.
constexpr int kReadCycles = 8;
/// The same, for one that waits for the Drain of those sums.
constexpr int kResultCycles = 40;

/// The least time from one MatMul to the next that loads a tile of so many columns.
constexpr int tile_cycles(int columns) { return columns + 4; }

/// The cycles in which an instruction keeps its unit busy if nothing holds it up, without loading a tile. For a move,
/// it is the number of vectors.
int64_t busy_cycles(const Instruction& instruction);

/// The cycles that a mover spends on each vector of a long move, with DRAM to itself.
double cycles_per_vector(const Target& target);

struct Estimate {
  std::vector<Timing> timings;  ///< the start and the end of each instruction
  int64_t cycles = 0;           ///< with the driver's probe
  Traffic traffic;
};

/// Follows a legal program cycle by cycle, through the queues, the waits, the banks of local memory and DRAM.
Estimate estimate_cycles(std::span<const Instruction> program, const Target& target);

}  // namespace systola::int8
