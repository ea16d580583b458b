#include "arch/isa/definedness.h"

#include <algorithm>

#include "arch/access.h"
#include "arch/isa/program_check.h"

namespace systola {

Definedness::Definedness(const Artifacts& artifacts)
    : weight_rows_(artifacts.arch.array_size + 1), registers_(artifacts.arch.simd_registers_depth + 1) {
  for (const Region& input : artifacts.inputs) define(Memory::Dram0, input.base, input.size);
  for (const Constants& constants : artifacts.constants) {
    const int64_t size = std::ssize(constants.bytes) / artifacts.arch.vector_bytes();
    define(Memory::Dram1, constants.base, size);
    if (artifacts.load_consts_to_local) define(Memory::Local, constants.base, size);
  }
}

void Definedness::record(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::MatMul:
      propagate(instruction, instruction.has(kMatMulZeros) ? weight_rows_[0] != 0 : weights_defined_);
      break;
    case Opcode::DataMove: propagate(instruction, true); break;
    case Opcode::LoadWeights: record_weights(instruction); break;
    case Opcode::Simd: record_simd(instruction); break;
    case Opcode::Load: propagate(instruction, has(ParameterSet::Load)); break;
    case Opcode::Drain: {
      const bool looks_up = (instruction.flags & kDrainActivationMask) == static_cast<int>(DrainActivation::Table);
      propagate(instruction, has(ParameterSet::Drain) && (!looks_up || has(ParameterSet::Table)));
      break;
    }
    case Opcode::LoadParameters: parameters_.at(instruction.flags) = all_defined(instruction); break;
    default: break;
  }
}

std::optional<int64_t> Definedness::first_undefined(const Region& region) const {
  const std::vector<uint8_t>& dram = memories_[static_cast<size_t>(Memory::Dram0)];
  for (int64_t address = region.base; address < region.base + region.size; ++address) {
    if (address >= std::ssize(dram) || dram[address] == 0) return address;
  }
  return {};
}

uint8_t* Definedness::flags(Memory memory, int64_t first, int64_t last) {
  std::vector<uint8_t>& all = memories_[static_cast<size_t>(memory)];
  if (last >= std::ssize(all)) all.resize(last + 1);
  return all.data() + first;
}

void Definedness::define(Memory memory, int64_t base, int64_t size) {
  std::fill_n(flags(memory, base, base + size), size, 1);
}

bool Definedness::all_defined(const Instruction& instruction) {
  for (const Access& access : Accesses(instruction)) {
    const uint8_t* source = flags(access.memory, access.first, access.last());
    for (int64_t i = 0; i < access.count; ++i) {
      if (source[i * access.step] == 0) return false;
    }
  }
  return true;
}

void Definedness::propagate(const Instruction& instruction, bool state_defined) {
  static constexpr uint8_t kZerosDefined = 1;
  const uint8_t* source = &kZerosDefined;
  int64_t source_step = 0;
  for (const Access access : Accesses(instruction)) {
    uint8_t* target = flags(access.memory, access.first, access.last());
    if (!access.writes) {
      source = target;
      source_step = access.step;
      continue;
    }
    const auto replaces = static_cast<uint8_t>(!access.reads);
    for (int64_t i = 0; i < access.count; ++i, target += access.step, source += source_step) {
      *target = (*target | replaces) & *source & static_cast<uint8_t>(state_defined);
    }
  }
}

void Definedness::record_weights(const Instruction& instruction) {
  const int64_t count = std::min<int64_t>(instruction.count, std::ssize(weight_rows_));
  std::shift_right(weight_rows_.begin(), weight_rows_.end(), count);
  std::fill_n(weight_rows_.begin(), count, 1);
  for (const Access& access : Accesses(instruction)) {
    const uint8_t* source = flags(access.memory, access.first, access.last());
    for (int64_t row = 0; row < count; ++row) weight_rows_[row] = source[row * access.step];
  }
  weights_defined_ = std::ranges::find(weight_rows_, 0) == weight_rows_.end();
}

void Definedness::record_simd(const Instruction& instruction) {
  const SimdOperation& operation = instruction.simd;
  if (operation.op == SimdOp::None) return;
  const auto accumulator = [&](Operand at) -> uint8_t& { return *flags(Memory::Accumulator, at.address, at.address); };
  const auto source = [&](int field) {
    return (field == 0 ? accumulator(instruction.second) : registers_[field]) != 0;
  };
  const int sources = source_count(operation.op);
  const bool defined = (sources < 1 || source(operation.left)) && (sources < 2 || source(operation.right));
  registers_[operation.destination] = static_cast<uint8_t>(defined);
  if (!instruction.has(kSimdWrite)) return;
  uint8_t& target = accumulator(instruction.first);
  target = static_cast<uint8_t>(defined && (target != 0 || !instruction.has(kSimdAccumulate)));
}

}  // namespace systola
