#pragma once

#include <vector>

#include "compiler/int8/schedule/allocate.h"

namespace systola::int8 {

/// A program without waits.
struct StagedProgram {
  Program program;
  std::vector<int> stages;  ///< of each instruction
};

/// Merges the streams in the order in which their instructions can start, so that no queue holds up the decoder, Loads
/// run ahead, and the drain serves whichever unit has sums. The program first clears the accumulators that it uses.
StagedProgram interleave(const std::vector<PlacedStep>& steps, const Target& target);

}  // namespace systola::int8
