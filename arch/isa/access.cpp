#include "arch/access.h"

namespace systola {

Accesses::Accesses(const Instruction& instruction) {
  const auto local = [&](bool reads, bool writes) {
    add(Memory::Local, instruction.first, instruction.count, reads, writes);
  };
  const auto other = [&](Memory memory, bool reads, bool writes) {
    add(memory, instruction.second, instruction.count, reads, writes);
  };
  const auto to_local = [&](Memory memory, bool reads_local = false) {
    other(memory, true, false);
    local(reads_local, true);
  };
  const auto from_local = [&](Memory memory, bool adds = false) {
    local(true, false);
    other(memory, adds, true);
  };
  switch (instruction.opcode) {
    case Opcode::MatMul:
      if (!instruction.has(kMatMulZeros)) local(true, false);
      other(Memory::Accumulator, instruction.has(kMatMulAccumulate), true);
      break;
    case Opcode::DataMove:
      switch (instruction.flow()) {
        case Flow::Dram0ToLocal: to_local(Memory::Dram0); break;
        case Flow::LocalToDram0: from_local(Memory::Dram0); break;
        case Flow::Dram1ToLocal: to_local(Memory::Dram1); break;
        case Flow::LocalToDram1: from_local(Memory::Dram1); break;
        case Flow::AccumulatorToLocal: to_local(Memory::Accumulator); break;
        case Flow::LocalToAccumulator: from_local(Memory::Accumulator); break;
        case Flow::LocalAddToAccumulator: from_local(Memory::Accumulator, true); break;
      }
      break;
    case Opcode::LoadWeights:
      if (!instruction.has(kLoadWeightsZeros)) local(true, false);
      break;
    case Opcode::Simd:
      if (instruction.has(kSimdRead)) other(Memory::Accumulator, true, false);
      if (instruction.has(kSimdWrite)) {
        add(Memory::Accumulator, instruction.first, 1, instruction.has(kSimdAccumulate), true);
      }
      break;
    case Opcode::Load: from_local(Memory::Accumulator, instruction.has(kLoadAccumulate)); break;
    case Opcode::Drain: to_local(Memory::Accumulator, instruction.has(kDrainMaximum)); break;
    case Opcode::LoadParameters: local(true, false); break;
    case Opcode::Identify: add(Memory::Local, instruction.first, 1, false, true); break;
    default: break;
  }
}

void Accesses::add(Memory memory, Operand operand, int64_t count, bool reads, bool writes) {
  items_[size_++] = {memory, reads, writes, operand.address, int64_t{1} << operand.stride_log2, count};
}

}  // namespace systola
