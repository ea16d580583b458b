#pragma once

#include <cstdint>

#include "arch/architecture.h"
#include "arch/int8/instruction.h"

namespace systola::int8 {

inline Architecture small_core(int lanes = 8) {
  return {.data_type = DataType::Int8, .array_size = lanes, .local_depth = 4096, .accumulator_depth = 64};
}

inline Instruction load(uint16_t local, uint32_t address, uint32_t count, uint8_t dram = 0) {
  return {.opcode = Opcode::Load, .count = count, .source = {local}, .number = address, .target = dram};
}

inline Instruction store(uint16_t local, uint32_t address, uint32_t count, uint8_t dram = 0) {
  return {.opcode = Opcode::Store, .count = count, .source = {local}, .number = address, .target = dram};
}

/// One row from `local` on, into the accumulators from 0 on.
inline Instruction sums(Opcode opcode, uint16_t local, uint32_t count, bool finishes = false) {
  return {.opcode = opcode, .count = count, .source = {local, 1}, .accumulator = {0, 1}, .finishes = finishes};
}

inline Instruction drain(Unit unit, uint16_t result, uint32_t count) {
  return {.opcode = Opcode::Drain, .unit = unit, .count = count, .result = result};
}

inline Instruction waiting(Instruction instruction, Unit unit, uint8_t pending) {
  instruction.wait = Wait{unit, pending};
  return instruction;
}

/// A copy that `change` has changed.
template <typename Change>
Instruction with(Instruction instruction, Change change) {
  change(instruction);
  return instruction;
}

}  // namespace systola::int8
