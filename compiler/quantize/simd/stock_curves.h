#pragma once

#include "compiler/quantize/action_list.h"
#include "compiler/quantize/piecewise_linear.h"

namespace systola {

/// The magnitude that append_piecewise_linear's constants and partial sums reach, apart from the tail.
double working_range(const PiecewiseLinear& curve);

/// Applies the curve to the plane that the route reads, which it spoils, in two passes for each knot. `scale` must hold
/// the working range. Gives the scale of the result. A curve with a tail is more accurate if it may use plane 2.
LaneValues append_piecewise_linear(ActionList& actions, const PiecewiseLinear& curve, const LaneValues& scale,
                                   Route route, bool has_third_plane, const Grid& grid);

}  // namespace systola
