#pragma once

// Which tensors get a second digit.

#include <vector>

#include "compiler/int8/quantize/stage_context.h"
#include "compiler/int8/quantize/ties.h"

namespace systola::int8 {

/// Which buffers, and which stages' weights, have two digits.
struct Widths {
  std::vector<bool> buffers;
  std::vector<bool> weights;
};

/// Buffers that must be of one width, or else the weights of one stage.
struct Widening {
  std::vector<BufferId> buffers;
  int stage = -1;
  double error = 0;   ///< what it takes from the outputs' relative squared error, by estimate
  double cycles = 0;  ///< what it adds, by a rough estimate
};

/// All that can be widened, rated from the network at one digit. `sums` has an entry for each stage.
std::vector<Widening> rate_widenings(const StageNetwork& network, const Calibration& calibration, const Ties& ties,
                                     const std::vector<DigitBuffer>& buffers, const std::vector<SumFormat>& sums);

/// For each of them, whether it is among the cheapest that leave no more than so much squared error.
std::vector<bool> choose_widenings(const std::vector<Widening>& widenings, double allowed_error);

}  // namespace systola::int8
