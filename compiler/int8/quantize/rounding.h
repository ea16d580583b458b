#pragma once

#include <vector>

#include "compiler/int8/quantize/stage_context.h"

namespace systola::int8 {

/// The stage's weights, each moved to one of the steps near it so that the errors of each sum cancel on inputs like the
/// samples. Empty where the samples tell nothing of that.
std::vector<float> steer_weights(const StageContext& context, const SumFormat& sums);

}  // namespace systola::int8
