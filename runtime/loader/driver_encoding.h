#pragma once

#include <span>

#include "arch/architecture.h"
#include "arch/instruction.h"

namespace systola {

/// Encodes the instructions that drivers send of their own accord, which every core has: Configure, Identify, and moves
/// between DRAM and local memory without strides. For the 8-bit core each waits for the one before it, so they take
/// effect in order there too.
Bytes encode_for_driver(std::span<const Instruction> program, const Architecture& arch);

}  // namespace systola
