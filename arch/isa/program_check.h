#pragma once

#include <optional>
#include <span>
#include <string>

#include "arch/artifacts.h"
#include "arch/instruction.h"

namespace systola {

/// Whether some architecture has this opcode with these flags.
bool has_known_flags(const Instruction& instruction);

/// How many sources the operation uses. With one, it is the left.
int source_count(SimdOp op);

/// Refuses an instruction that the architecture does not have, or that reaches past the end of a memory.
void check_program(std::span<const Instruction> program, const Architecture& arch);

/// Refuses constants, inputs and outputs that do not fit their memories, on any core.
void check_entries(const Artifacts& artifacts);

/// Decodes the artifacts' program, and refuses it, or any entry of theirs, where it does not fit the architecture.
/// Every Device calls this before it runs anything.
Program checked_program(const Artifacts& artifacts);

/// Proves that a program which check_program accepts is safe on real hardware, or describes the first instruction that
/// is not. `artifacts` gives the architecture and the entries; its encoded program is not read. On every architecture:
///
/// - the three vectors of the drivers' probe, and constants preloaded to local memory, are left alone;
/// - no output depends on what an earlier run left in a memory, a register, a weight row or a parameter.
///
/// On a stock one, for the sake of Tensil's hardware, also:
///
/// - no adding write comes too soon after other writes to its address (see AccumulatorHazard);
/// - SIMD flags match the sources, and a register destination never meets the write or the add flag.
std::optional<std::string> find_broken_rule(std::span<const Instruction> program, const Artifacts& artifacts);

}  // namespace systola
