#pragma once

#include <vector>

#include "compiler/quantize/grid.h"
#include "graph/operations.h"

namespace systola {

/// A continuous function that is flat up to its first knot and straight between knots.
struct PiecewiseLinear {
  double left_value = 0;
  std::vector<double> knots;   ///< ascending
  std::vector<double> slopes;  ///< to the right of each knot, on the grid
};

/// The slope of a curve far to the right. All are flat far to the left.
double tail_slope(const op::Unary& function);

/// Follows a curve to within half a step of the grid, or on a fine grid to within 5e-4 and more closely near zero, with
/// as few knots as a greedy walk finds. It is exact at zero.
PiecewiseLinear fit_piecewise_linear(const op::Unary& function, const Grid& grid);

}  // namespace systola
