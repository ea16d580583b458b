#include "compiler/int8/schedule/pace.h"

#include <algorithm>
#include <cmath>

namespace systola::int8 {

Pace::Pace(const Target& target)
    : vector_cycles_(cycles_per_vector(target)), memory_(target.memory), tile_free_(-tile_cycles(target.array_size)) {}

int64_t Pace::unit_start(const Instruction& instruction, int64_t ready) const {
  const Unit unit = *unit_of(instruction);
  if (unit == Unit::Reader || unit == Unit::Writer) return std::max(ready, dram_free_);
  if (instruction.opcode == Opcode::MatMul && instruction.loads_constants) {
    return std::max(free_[unit],
                    (ready > 0 ? std::max(ready, tile_free_) : tile_free_) + tile_cycles(instruction.lanes));
  }
  return std::max(ready, free_[unit]);
}

int64_t Pace::start_cycle(const Instruction& instruction, int64_t ready) const {
  return std::max(unit_start(instruction, ready), instruction.finishes ? free_[Unit::Drain] : 0);
}

Timing Pace::issue(const Instruction& instruction, int64_t ready) {
  const Unit unit = *unit_of(instruction);
  int64_t start = unit_start(instruction, ready);
  if (unit == Unit::Reader || unit == Unit::Writer) {
    free_[unit] = dram_free_ = start + std::llround(instruction.count * vector_cycles_);
    return {start, dram_free_ + (unit == Unit::Reader ? memory_.read_latency_cycles : memory_.write_latency_cycles)};
  }
  if (instruction.opcode == Opcode::Drain) {
    // The drain's clock runs early by the depth of the pipelines. It holds back the unit whose sums it takes.
    start = std::max(start, sums_start_);
    free_[unit] = start + busy_cycles(instruction);
    free_[instruction.unit] = std::max(free_[instruction.unit], free_[unit] - kWaitingSums / 2);
    return {start, free_[unit] + kResultCycles};
  }
  if (instruction.finishes) sums_start_ = start;
  if (unit == Unit::Array) tile_free_ = start;
  free_[unit] = start + busy_cycles(instruction);
  return {start, free_[unit] + kReadCycles};
}

}  // namespace systola::int8
