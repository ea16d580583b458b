#pragma once

// The 8-bit core does not look for hazards. Its instructions carry waits, which these functions work out.

#include <cstdint>
#include <span>
#include <vector>

#include "arch/int8/instruction.h"

namespace systola::int8 {

constexpr int32_t kNoInstruction = -1;

/// For each unit, the index of its latest earlier instruction that touches a vector of local memory or DRAM that this
/// one touches, where either of the two writes; or kNoInstruction.
using Needs = ByUnit<int32_t>;

/// `lanes` is the array's size, which tells how many vectors a LoadTable reads.
std::vector<Needs> find_needs(std::span<const Instruction> program, int lanes);

struct Synchronised {
  Program program;
  std::vector<int32_t> origins;  ///< for each instruction, the one that it is, or that it waits on behalf of
};

/// Gives a program without waits those that it needs, and no more. An instruction has room for one; any others go into
/// NoOps just before it. A Drain that would have to wait for the instruction whose sums it takes is an InternalError.
Synchronised synchronise(std::span<const Instruction> program, int lanes);

}  // namespace systola::int8
