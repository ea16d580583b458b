#pragma once

#include <cstdint>

#include "arch/int8/timing.h"

namespace systola::int8 {

/// A rough clock for each unit, quick enough to consult while choosing an order. It knows nothing of the decoder, or of
/// conflicts in local memory.
class Pace {
 public:
  explicit Pace(const Target& target);

  /// When the unit can go on with another instruction.
  int64_t free_cycle(Unit unit) const { return free_[unit]; }

  /// When the instruction would start, if what it waits for has finished at `ready`. For one that finishes sums, it is
  /// when the drain would take them.
  int64_t start_cycle(const Instruction& instruction, int64_t ready) const;

  /// Instructions come in program order.
  Timing issue(const Instruction& instruction, int64_t ready);

 private:
  int64_t unit_start(const Instruction& instruction, int64_t ready) const;

  double vector_cycles_;
  MemorySystem memory_;
  ByUnit<int64_t> free_{};
  int64_t dram_free_ = 0;
  int64_t tile_free_ = 0;   ///< when the array can start to load another tile
  int64_t sums_start_ = 0;  ///< of the latest instruction that finishes sums
};

}  // namespace systola::int8
