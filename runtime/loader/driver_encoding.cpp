#include "runtime/loader/driver_encoding.h"

#include <optional>

#include "arch/int8/encoding.h"
#include "arch/isa/encoding.h"
#include "arch/target.h"
#include "support/error.h"

namespace systola {
namespace {

int8::Instruction translate(const Instruction& instruction) {
  const auto local = static_cast<uint16_t>(instruction.first.address);
  const uint32_t number = instruction.second.address;
  if (instruction.opcode == Opcode::NoOp) return {};
  if (instruction.opcode == Opcode::Identify) {
    return {.opcode = int8::Opcode::Identify, .source = {local}, .number = number};
  }
  if (instruction.opcode == Opcode::Configure) {
    return {.opcode = int8::Opcode::Configure, .number = number, .target = static_cast<uint8_t>(local)};
  }
  const Flow flow = instruction.flow();
  SYSTOLA_CHECK(instruction.opcode == Opcode::DataMove && flow <= Flow::LocalToDram1 &&
                    instruction.first.stride_log2 == 0 && instruction.second.stride_log2 == 0,
                "a driver made an instruction that the 8-bit core lacks");
  const bool stores = flow == Flow::LocalToDram0 || flow == Flow::LocalToDram1;
  return {.opcode = stores ? int8::Opcode::Store : int8::Opcode::Load,
          .count = instruction.count,
          .source = {local},
          .number = number,
          .target = static_cast<uint8_t>(flow >= Flow::Dram1ToLocal ? 1 : 0)};
}

}  // namespace

Bytes encode_for_driver(std::span<const Instruction> program, const Architecture& arch) {
  if (!Target(arch).has(Capability::Digits)) return encode_program(program, arch);
  int8::Program translated;
  std::optional<int8::Unit> busy;
  for (const Instruction& instruction : program) {
    int8::Instruction& next = translated.emplace_back(translate(instruction));
    if (next.opcode == int8::Opcode::NoOp) continue;
    const std::optional<int8::Unit> unit = int8::unit_of(next);
    if (busy && unit) next.wait = int8::Wait{*busy, 0};
    busy = unit;
  }
  return int8::encode_program(translated);
}

}  // namespace systola
