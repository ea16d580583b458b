#pragma once

#include <span>

#include "arch/architecture.h"
#include "arch/instruction.h"

namespace systola {

/// The widths of an architecture's instruction fields.
struct InstructionLayout {
  explicit InstructionLayout(const Architecture& arch);

  int address0_bits;
  int stride0_bits;
  int address1_bits;
  int stride1_bits;
  int register_bits;
  int operand2_bits;

  int operand0_bytes() const { return ceil_div(address0_bits + stride0_bits, 8); }
  int operand1_bytes() const { return ceil_div(address1_bits + stride1_bits, 8); }
  int operand2_bytes() const { return ceil_div(operand2_bits, 8); }
  int size_bytes() const { return operand0_bytes() + operand1_bytes() + operand2_bytes() + 1; }

  /// The most vectors that one instruction moves or multiplies.
  int64_t largest_count() const { return int64_t{1} << operand2_bits; }
};

/// A field that does not fit its bits is an InternalError.
Bytes encode_program(std::span<const Instruction> program, const Architecture& arch);

/// Refuses a partial last instruction. Opcodes and flags are kept as found, known or not.
Program decode_program(std::span<const uint8_t> bytes, const Architecture& arch);

}  // namespace systola
