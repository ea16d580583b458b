#pragma once

#include "compiler/quantize/action_list.h"
#include "compiler/quantize/piecewise_linear.h"

namespace systola {

/// The magnitude that append_piecewise_linear's constants and partial sums reach, apart from the tail.
double working_range(const PiecewiseLinear& curve);

/// Applies the curve to plane `from`, which it spoils, and leaves the result in plane `to` at the same scale. It takes
/// two passes for each knot.
void append_piecewise_linear(ActionList& actions, const PiecewiseLinear& curve, const LaneValues& scale, Route route,
                             const Grid& grid);

}  // namespace systola
