#pragma once

#include <functional>

#include "compiler/check/remedies.h"

namespace systola {

/// The error that `--precision auto` aims for: somewhat less than the largest, since the scales and the weights are
/// fitted to the samples, and other inputs fare a little worse.
double aimed_error(double max_error, size_t samples);

/// Looks for the build of a model for the 8-bit core that takes the fewest cycles and stays within `aim`. The error
/// that each tensor causes is only an estimate, so this measures the whole on the emulator and corrects the allowance.
/// If no build is good enough, it gives the quickest of those that are about as good as the best.
Trial find_fewest_bits(Trial first, const Checker& checker, double aim,
                       const std::function<Build(const Attempt&)>& build_with);

}  // namespace systola
