#pragma once

#include <iosfwd>
#include <string>

#include "arch/artifacts.h"
#include "arch/instruction.h"

namespace systola {

/// Such as "matmul.add acc[8:2] <- local[0] x16". Illegal instructions are shown too, as numbers.
std::string to_string(const Instruction& instruction);

/// Writes one numbered instruction a line. With metadata, a comment names the layer wherever it changes.
void disassemble(const Artifacts& artifacts, std::ostream& out);

}  // namespace systola
