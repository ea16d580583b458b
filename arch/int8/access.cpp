#include "arch/int8/access.h"

#include "arch/int8/arithmetic.h"
#include "support/integers.h"

namespace systola::int8 {

Accesses::Accesses(const Instruction& instruction, int lanes) {
  const auto count = static_cast<int>(instruction.count);
  const Walk& source = instruction.source;
  const auto read = [&](int64_t first, int size, Memory memory = Memory::Local) {
    items_.at(size_++) = {memory, false, first, size};
  };
  const auto write = [&](int64_t first, int size, Memory memory = Memory::Local) {
    items_.at(size_++) = {memory, true, first, size};
  };
  const auto read_walk = [&](int first, int size) {
    if (size <= 0) return;
    items_.at(size_++) = {.first = first,
                          .count = source.step == 0 ? 1 : size,
                          .step = source.step,
                          .rows = source.row_step == 0 ? 1 : instruction.rows,
                          .row_step = source.row_step};
  };
  const auto read_words = [&] {
    read_walk(source.first, count);
    if (instruction.wide_source) read_walk(instruction.low_source, count);
  };
  const Memory dram = instruction.target == 0 ? Memory::Dram0 : Memory::Dram1;

  switch (instruction.opcode) {
    case Opcode::Load:
      read(instruction.number, count, dram);
      write(source.first, count);
      break;
    case Opcode::Store:
      read(source.first, count);
      write(instruction.number, count, dram);
      break;
    case Opcode::MatMul:
      if (instruction.reads_zeros) break;
      if (instruction.loads_constants) read(instruction.constants, instruction.lanes);
      read_walk(source.first, count);
      break;
    case Opcode::Filter:
      if (instruction.reads_zeros) break;
      read(instruction.constants, instruction.taps);
      read_walk(source.first, instruction.filter_inputs());
      break;
    case Opcode::Maximum:
    case Opcode::LaneMaximum: read_words(); break;
    case Opcode::Drain:
      if (instruction.loads_constants) read(instruction.constants, kParameterRows);
      if (instruction.combination != Combination::None) read_words();
      write(instruction.result, count);
      if (instruction.wide_result) write(instruction.low_result, count);
      break;
    case Opcode::LoadTable: read(source.first, ceil_div(count * kEntryBytes, lanes)); break;
    case Opcode::Identify: write(source.first, 1); break;
    default: break;
  }
}

}  // namespace systola::int8
