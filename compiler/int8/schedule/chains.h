#pragma once

#include <vector>

#include "arch/target.h"
#include "compiler/int8/schedule/sweeps.h"

namespace systola::int8 {

/// Consecutive stages that advance together, a stripe of pixels at a time, so that what they hand to each other need
/// never be whole.
struct Chain {
  int first = 0;
  int end = 0;
  int stripes = 1;
};

/// Splits the stages into the chains that take the fewest cycles, by a rough estimate.
std::vector<Chain> plan_chains(const DigitNetwork& network, const std::vector<SweptStage>& swept, const Target& target);

/// For each buffer, its chunks. They hold whole rows where a row fits, and never split a computed tile.
std::vector<Cuts> cut_buffers(const DigitNetwork& network, const std::vector<Chain>& chains, const Target& target);

}  // namespace systola::int8
