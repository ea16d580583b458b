#include "compiler/schedule/cycle_model.h"

#include <algorithm>

#include "arch/encoding.h"
#include "compiler/schedule/dependences.h"

namespace systola {
namespace {

/// From the decoder to the head of an empty queue.
constexpr int64_t kDecodeCycles = 5;
/// From a unit's last vector until another unit can start on it, beyond the array's depth or DRAM's latency.
constexpr int64_t kRetireCycles = 10;
/// From the loader's last row to the first MatMul that uses the tile.
constexpr int64_t kWeightsCycles = 3;
constexpr std::array<size_t, kUnitCount> kQueueDepths = {8, 8, 8, 8, 8, 32, 16, 1};

bool is_mover(Unit unit) { return unit <= Unit::Dram1Write; }

}  // namespace

CycleModel::CycleModel(const Architecture& arch, const Bus& bus)
    : arch_(arch), bus_(bus), instruction_bytes_(InstructionLayout(arch).size_bytes()) {
  for (int unit = 0; unit < kUnitCount; ++unit) units_[unit].leaves.resize(kQueueDepths[unit]);
}

int64_t CycleModel::earliest_start(const Instruction& instruction, int64_t ready) const {
  const Unit unit = unit_of(instruction);
  const int64_t start = std::max(ready, units_[static_cast<size_t>(unit)].free);
  if (unit == Unit::Array) return std::max(start, weights_ready_);
  return unit == Unit::Weights ? std::max(start, tile_started_) : start;
}

int64_t CycleModel::decode(UnitState& unit) {
  const int64_t beat_bytes = bus_.axi_width_bits / 8;
  const int64_t room = unit.leaves[unit.issued % unit.leaves.size()];
  decoder_bytes_ = std::max(decoder_bytes_, room * beat_bytes) + std::max<int64_t>(instruction_bytes_, beat_bytes);
  return decoder_bytes_ / beat_bytes + kDecodeCycles;
}

int64_t CycleModel::bus_cycles(const Instruction& instruction) const {
  const int64_t beat_bytes = bus_.axi_width_bits / 8;
  const int64_t bytes = arch_.vector_bytes();
  if (instruction.second.stride_log2 > 0) return instruction.count * ceil_div(bytes, beat_bytes);
  return std::max<int64_t>(instruction.count, ceil_div(instruction.count * bytes, beat_bytes));
}

int64_t CycleModel::latency(Unit unit, const Instruction& /*instruction*/) const {
  if (is_mover(unit)) return kRetireCycles + bus_.dram_latency_cycles;
  return kRetireCycles + (unit == Unit::Array ? 2 * arch_.array_size : 0);
}

Timing CycleModel::issue(const Instruction& instruction, Readiness ready) {
  const Unit unit = unit_of(instruction);
  UnitState& state = units_[static_cast<size_t>(unit)];
  const int64_t arrival = decode(state);
  Timing timing;
  timing.start = std::max(arrival, earliest_start(instruction, ready.cycle));
  if (timing.start == state.free) {
    timing.waited_for = unit;
  } else if (timing.start == ready.cycle) {
    timing.waited_for = ready.unit;
  } else if (timing.start != arrival) {
    timing.waited_for = unit == Unit::Array ? Unit::Weights : Unit::Array;
  }
  state.free = timing.start + (is_mover(unit) ? bus_cycles(instruction) : instruction.count);
  state.leaves[state.issued++ % state.leaves.size()] = timing.start;
  timing.end = state.free + latency(unit, instruction);
  last_end_ = std::max(last_end_, timing.end);

  if (unit == Unit::Weights) {
    weights_ready_ = state.free;
    weights_are_new_ = true;
  } else if (unit == Unit::Array && weights_are_new_) {
    tile_started_ = timing.start;
    weights_are_new_ = false;
  }
  return timing;
}

int64_t CycleModel::total_cycles() const {
  return last_end_ + 2 * bus_.dram_latency_cycles + kRetireCycles + kWeightsCycles;
}

Readiness readiness_after(std::span<const int32_t> earlier, const Program& program,
                          const std::vector<Timing>& timings) {
  Readiness ready;
  for (const int32_t index : earlier) {
    if (timings[index].end > ready.cycle) ready = {timings[index].end, unit_of(program[index])};
  }
  return ready;
}

Estimate estimate_cycles(const Program& program, const Architecture& arch, const Bus& bus) {
  std::vector<Stream> streams(program.size());
  std::transform(program.begin(), program.end(), streams.begin(), stream_of);
  const Dependences dependences(program, streams);
  CycleModel model(arch, bus);
  Estimate estimate;
  estimate.timings.reserve(program.size());
  for (size_t index = 0; index < program.size(); ++index) {
    const Readiness ready = readiness_after(dependences.of(index), program, estimate.timings);
    estimate.timings.push_back(model.issue(program[index], ready));
  }
  estimate.cycles = model.total_cycles();
  return estimate;
}

}  // namespace systola
