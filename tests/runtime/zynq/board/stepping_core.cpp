#include "tests/runtime/zynq/board/stepping_core.h"

#include "arch/isa/encoding.h"
#include "runtime/loader/driver_program.h"

namespace systola {

SteppingCore::SteppingCore(const Architecture& arch)
    : arch_(arch), instruction_bytes_(InstructionLayout(arch).size_bytes()) {}

void SteppingCore::advance() {
  for (int steps = 0; steps < 1000 && !has_taken_all(); taken_ += instruction_bytes_) {
    const auto bytes = std::span(stream_).subspan(taken_, instruction_bytes_);
    if (bytes.back() == 0) continue;
    ++steps;
    const Instruction next = decode_program(bytes, arch_).front();
    if (next.opcode == Opcode::Configure) {
      registers_.at(next.first.address) = next.second.address;
    } else if (!execute(next)) {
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
