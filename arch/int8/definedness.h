#pragma once

#include <optional>
#include <span>
#include <string>

#include "arch/artifacts.h"
#include "arch/int8/instruction.h"

namespace systola::int8 {

/// Proves that a program without a fault gives the same outputs in every run, or describes why it may not: it
/// overwrites constants, touches the two vectors of the drivers' probe, or lets what an earlier run left behind reach
/// an output. `artifacts` gives the architecture and the entries; its encoded program is not read.
std::optional<std::string> find_broken_rule(std::span<const Instruction> program, const Artifacts& artifacts);

}  // namespace systola::int8
