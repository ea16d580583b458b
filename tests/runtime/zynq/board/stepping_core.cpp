#include "tests/runtime/zynq/board/stepping_core.h"

#include <optional>

#include "arch/artifacts/programs.h"
#include "arch/int8/encoding.h"
#include "arch/isa/encoding.h"
#include "runtime/loader/driver_program.h"

namespace systola {
namespace {

/// The instruction of Tensil's set that does the same, if there is one.
std::optional<Instruction> counterpart(const int8::Instruction& it) {
  if (it.wait && it.wait->unit > int8::Unit::Drain) return std::nullopt;
  const auto move = [&](Flow dram0, Flow dram1) {
    return data_move(it.target == 0 ? dram0 : dram1, {it.source.first}, {it.number}, it.count);
  };
  switch (it.opcode) {
    case int8::Opcode::NoOp: return it.unit > int8::Unit::Drain ? std::nullopt : std::optional(Instruction{});
    case int8::Opcode::Load: return move(Flow::Dram0ToLocal, Flow::Dram1ToLocal);
    case int8::Opcode::Store: return move(Flow::LocalToDram0, Flow::LocalToDram1);
    case int8::Opcode::Identify: return Instruction{Opcode::Identify, 0, {}, {it.source.first}, {it.number}};
    case int8::Opcode::Configure: return configure(static_cast<ConfigureRegister>(it.target), it.number);
    default: return std::nullopt;
  }
}

}  // namespace

SteppingCore::SteppingCore(const Architecture& arch) : arch_(arch), instruction_bytes_(instruction_size_bytes(arch)) {}

void SteppingCore::advance() {
  for (int steps = 0; steps < 1000 && !has_taken_all(); taken_ += instruction_bytes_) {
    const auto bytes = std::span(stream_).subspan(taken_, instruction_bytes_);
    const bool is_int8 = arch_.data_type == DataType::Int8;
    if (is_int8 ? bytes[0] == 0 && bytes[1] == 0 : bytes.back() == 0) continue;
    ++steps;
    const std::optional<Instruction> next =
        is_int8 ? counterpart(int8::decode_program(bytes).front()) : decode_program(bytes, arch_).front();
    if (!next) return;
    if (next->opcode == Opcode::Configure) {
      registers_.at(next->first.address) = next->second.address;
    } else if (!execute(*next)) {
      return;
    }
  }
}

uint32_t SteppingCore::physical_address(Memory bank, int64_t vector) const {
  const auto offset = bank == Memory::Dram0 ? ConfigureRegister::Dram0Offset : ConfigureRegister::Dram1Offset;
  return registers_.at(static_cast<size_t>(offset)) * kDramAlignmentBytes +
         static_cast<uint32_t>(vector * arch_.vector_bytes());
}

}  // namespace systola
