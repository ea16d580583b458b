#pragma once

#include "compiler/int8/schedule/constants.h"
#include "compiler/int8/schedule/sweeps.h"

namespace systola::int8 {

/// Adds a stage's tiles, taps, parameters and table to the pool as the core reads them, and notes their addresses.
void add_constants(const DigitStage& stage, int lanes, SweptStage& swept, ConstantPool& pool);

}  // namespace systola::int8
