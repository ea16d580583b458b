#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "arch/int8/instruction.h"

namespace systola::int8 {

/// Follows a program from its start, and knows what its waits guarantee. An instruction inherits the guarantees of
/// those before it in its queue, and of those that it waits for.
class Ordering {
 public:
  /// The instructions that have joined a unit's queue so far. It is also the place that the next one will have.
  int32_t queued(Unit unit) const { return static_cast<int32_t>(at_start_[unit].size()); }

  /// Whether the next instruction of `waiter` is sure to start after the one at `place` in `unit`'s queue has finished.
  bool follows(Unit waiter, Unit unit, int32_t place) const { return finished_[waiter][unit] > place; }

  /// Takes in the wait of the next instruction of `waiter`.
  void wait(Unit waiter, const Wait& wait) {
    const int32_t count = queued(wait.unit) - wait.pending;
    Counts& known = finished_[waiter];
    if (count <= known[wait.unit]) return;
    for (const Unit unit : kUnits) known[unit] = std::max(known[unit], at_start_[wait.unit][count - 1][unit]);
    known[wait.unit] = count;
  }

  /// Takes in the next instruction, with its wait. Its units must exist.
  void append(const Instruction& instruction) {
    if (const auto unit = unit_of(instruction)) {
      if (instruction.wait) wait(*unit, *instruction.wait);
      at_start_[*unit].push_back(finished_[*unit]);
      return;
    }
    for (Counts& known : finished_) {
      for (const Unit unit : kUnits) known[unit] = queued(unit);
    }
  }

 private:
  /// How many of each unit's instructions have finished, at least.
  using Counts = ByUnit<int32_t>;

  ByUnit<Counts> finished_{};             ///< when each unit starts its next instruction
  ByUnit<std::vector<Counts>> at_start_;  ///< when it started each earlier one
};

}  // namespace systola::int8
