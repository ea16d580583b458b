#include "compiler/schedule/cost/cycle_model.h"

#include <algorithm>

#include "arch/isa/encoding.h"
#include "arch/isa/units.h"

namespace systola {
namespace {

/// The unit with the first claim on a port of local memory.
Unit owner_of(int port) { return port % 2 == 0 ? Unit::Array : Unit::Vector; }

bool is_multiply(const Instruction& instruction) {
  return instruction.opcode == Opcode::Simd && instruction.simd.op == SimdOp::Multiply;
}

}  // namespace

CycleModel::CycleModel(const Target& target)
    : target_(target),
      instruction_bytes_(InstructionLayout(target).size_bytes()),
      local_bank_bits_(ceil_log2(target.local_bank_depth())),
      decode_cycles_(cycles_per_instruction(target)),
      scoreboard_(target) {
  if (target.bus.board != nullptr) {
    dram_.emplace(target);
    decoder_cycle_ = target.memory.read_latency_cycles;
  }
  for (const UnitSpec& spec : unit_table()) units_[static_cast<size_t>(spec.unit)].leaves.resize(spec.queue_depth);
}

CycleModel::Decoded CycleModel::decode(const Instruction& instruction) const {
  Decoded decoded{&instruction, unit_of(instruction), Accesses(instruction), kNoPort};
  for (const Access& access : decoded.accesses) {
    if (access.memory != Memory::Local) continue;
    decoded.port = 2 * static_cast<int>(access.first >> local_bank_bits_) + (access.writes ? 1 : 0);
  }
  return decoded;
}

Readiness CycleModel::earliest_start(const Decoded& next) const {
  const Unit unit = next.unit;
  Readiness start{free_cycle(unit) + (unit == Unit::Vector ? vector_unit_gap(*next.instruction) : 0), unit};
  const auto wait_for = [&](Readiness other) {
    if (other.cycle > start.cycle) start = other;
  };
  wait_for(scoreboard_.readiness(unit, next.accesses));
  if (next.port != kNoPort) wait_for({claimed_until_[next.port], owner_of(next.port)});
  if (unit == Unit::Weights) wait_for({tile_starts_[1], Unit::Array});
  if (unit == Unit::Array && weights_are_new_) {
    wait_for({free_cycle(Unit::Weights) - 1 + spec_of(Unit::Weights).latency_cycles(target_, {}), Unit::Weights});
    wait_for({tile_starts_[0] + target_.array_size + 1, Unit::Weights});
  }
  return start;
}

int64_t CycleModel::vector_unit_gap(const Instruction& instruction) const {
  const Instruction& last = last_vector_instruction_;
  if (last.opcode != Opcode::Simd) return 0;
  const bool uses_result = instruction.opcode == Opcode::Simd && instruction.has(kSimdRead) && last.has(kSimdWrite) &&
                           instruction.second.address == last.first.address;
  const int64_t widening = uses_result || instruction.opcode != Opcode::Simd ? target_.pipelines.alu_delay : 0;
  return widening +
         (is_multiply(last) && (uses_result || !is_multiply(instruction)) ? target_.pipelines.multiply_cycles : 0);
}

/// Others that are using the port lose the cycles that its owner takes.
void CycleModel::claim_port(Unit owner, int64_t start) {
  const UnitState& claim = units_[static_cast<size_t>(owner)];
  claimed_until_[claim.port] = claim.free;
  for (UnitState& other : units_) {
    if (&other != &claim && other.port == claim.port && other.free > start) other.free += claim.free - start;
  }
}

int64_t CycleModel::arrival_cycle(const UnitState& unit) {
  decoder_cycle_ = std::max(decoder_cycle_, static_cast<double>(unit.leaves[unit.oldest])) + decode_cycles_;
  const auto cycle = static_cast<int64_t>(decoder_cycle_);
  if (dram_) dram_->fetch(instruction_bytes_, cycle);
  return cycle + target_.pipelines.decode_cycles;
}

int64_t CycleModel::busy_cycles(Unit unit, const Instruction& instruction) const {
  if (instruction.opcode == Opcode::Simd && instruction.has(kSimdAccumulate)) return 2 + target_.pipelines.alu_delay;
  if (spec_of(unit).rate == Rate::VectorACycle) return instruction.count;
  const int64_t beat_bytes = target_.memory.beat_bytes;
  const int64_t bytes = target_.vector_bytes();
  if (instruction.second.stride_log2 > 0) return instruction.count * ceil_div(bytes, beat_bytes);
  return std::max<int64_t>(instruction.count, ceil_div(instruction.count * bytes, beat_bytes));
}

Timing CycleModel::issue(const Decoded& next) {
  const Instruction& instruction = *next.instruction;
  const Unit unit = next.unit;
  UnitState& state = units_[static_cast<size_t>(unit)];
  Readiness start = earliest_start(next);
  if (const int64_t arrival = arrival_cycle(state); arrival > start.cycle) start = {arrival, Unit::Decoder};
  // A lone vector, as when each tile serves one, leaves the port to others before and after it.
  const bool is_lone = unit == Unit::Array && instruction.count == 1 && start.cycle > state.free;
  state.free = dram_ && spec_of(unit).uses_dram() ? dram_->transfer(unit, instruction, start.cycle)
                                                  : start.cycle + busy_cycles(unit, instruction);
  state.leaves[state.oldest] = start.cycle;
  if (++state.oldest == state.leaves.size()) state.oldest = 0;
  int64_t end = state.free;
  for (const Access& access : next.accesses) {
    const int64_t released = state.free - 1 + spec_of(unit).latency_cycles(target_, access);
    scoreboard_.record(unit, access, released);
    end = std::max(end, released);
  }
  last_end_ = std::max(last_end_, end);

  state.port = next.port;
  if (state.port != kNoPort && owner_of(state.port) == unit && !is_lone) claim_port(unit, start.cycle);
  if (unit == Unit::Vector) last_vector_instruction_ = instruction;
  if (unit == Unit::Weights) weights_are_new_ = true;
  if (unit == Unit::Array && weights_are_new_) {
    tile_starts_ = {start.cycle, tile_starts_[0]};
    weights_are_new_ = false;
  }
  return {start.cycle, end, start.unit};
}

int64_t CycleModel::total_cycles() const { return last_end_ + spec_of(Unit::Dram0Write).latency_cycles(target_, {}); }

Estimate estimate_cycles(std::span<const Instruction> program, const Target& target) {
  CycleModel model(target);
  Estimate estimate;
  estimate.timings.reserve(program.size());
  for (const Instruction& instruction : program) estimate.timings.push_back(model.issue(model.decode(instruction)));
  estimate.cycles = model.total_cycles();
  estimate.traffic = model.traffic();
  return estimate;
}

}  // namespace systola
