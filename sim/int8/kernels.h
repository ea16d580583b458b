#pragma once

// The instructions that compute, in the best vector instructions that the host has.

#include <cstddef>

#include "arch/int8/instruction.h"
#include "sim/int8/machine.h"

namespace systola::int8 {

/// ChipState::pitch is a multiple of this, and local memory has as many spare bytes at its end, so that the kernels can
/// always work on whole vectors of the host.
constexpr size_t kPitchUnit = 16;

/// The rows of ChipState::parameters, in the order of for_each_parameter.
enum ParameterRow : size_t { kMultiplier, kShift, kOffset, kPositive, kNegative, kIntercept, kLow, kHigh, kParameters };

/// Runs a MatMul, a Filter, a Maximum or a LaneMaximum.
void make_sums(const Instruction& instruction, ChipState& chip);

/// Runs a Drain whose parameters are loaded. It returns what Machine::execute does.
int64_t drain_sums(const Instruction& instruction, ChipState& chip);

}  // namespace systola::int8
