#pragma once

#include <array>

#include "arch/extended.h"
#include "compiler/quantize/grid.h"
#include "graph/operations.h"

namespace systola {

/// A slope as a drain holds it.
Scalar drain_slope(double slope, const NumberFormat& format);

/// gain * curve(x) + offset, as the least-squares line through each segment of a drain's table.
class DrainTable {
 public:
  DrainTable(const op::Unary& curve, float gain, float offset, float input_scale, const Grid& grid);

  /// The smallest scale of the result at which every slope and intercept fits.
  float least_scale() const;

  /// One lane of the rows of ParameterSet::Table.
  std::array<Scalar, kTableParameterRows> rows(float scale) const;

 private:
  /// From the machine's input to the model's result, through the middle of a segment.
  struct Line {
    double middle = 0;
    double value = 0;
    double slope = 0;
  };

  Grid grid_;
  std::array<Line, kTableEntries> lines_;
};

}  // namespace systola
