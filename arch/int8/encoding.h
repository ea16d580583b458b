#pragma once

#include <span>

#include "arch/int8/instruction.h"
#include "support/integers.h"

namespace systola::int8 {

/// A field that does not fit its bits is an InternalError.
Bytes encode_program(std::span<const Instruction> program);

/// Refuses a partial last instruction. Opcodes and fields are kept as found, legal or not.
Program decode_program(std::span<const uint8_t> bytes);

}  // namespace systola::int8
