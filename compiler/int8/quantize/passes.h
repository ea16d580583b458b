#pragma once

#include <vector>

#include "compiler/int8/quantize/stage_context.h"

namespace systola::int8 {

/// Gives a stage its passes and its weights in digits. The result is, for each lane, what the rounding of the weights
/// takes from the average sum.
std::vector<double> write_passes(const StageContext& context, const SumFormat& sums, DigitStage& written);

}  // namespace systola::int8
