#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "arch/artifacts.h"
#include "arch/int8/instruction.h"

namespace systola::int8 {

/// Describes the first instruction that is illegal, or that breaks a rule of docs/int8-instructions.md about waits and
/// Drains. A program without such a fault gives the same results on the core as on the emulator. The description
/// numbers the instructions from `first_number`.
std::optional<std::string> find_fault(std::span<const Instruction> program, const Architecture& arch,
                                      int64_t first_number = 0);

/// Decodes the artifacts' program, and refuses it if any of its parts has a fault, or if an entry does not fit the
/// architecture. Every Device calls this before it runs anything.
Program checked_program(const Artifacts& artifacts);

}  // namespace systola::int8
