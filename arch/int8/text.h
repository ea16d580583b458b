#pragma once

#include <string>

#include "arch/int8/instruction.h"

namespace systola::int8 {

/// Such as "reader" or "window". A unit that does not exist is shown as a number.
std::string to_string(Unit unit);

/// Such as "matmul.finish acc[0] <- local[64:2] x16, tile local[512] x32, wait reader 1". Illegal instructions are
/// shown too. docs/int8-instructions.md explains the notation.
std::string to_string(const Instruction& instruction);

}  // namespace systola::int8
