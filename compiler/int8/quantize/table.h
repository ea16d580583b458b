#pragma once

// A curve as one of the drain's tables.

#include <vector>

#include "compiler/int8/calibrate/interval.h"
#include "compiler/int8/ir/digits.h"

namespace systola::int8 {

/// Whether the curve grows ever steeper towards zero, so that its arguments need all the bits that they can get.
bool is_singular(const StageCurve& curve);

/// A curve whose results matter only within a range.
class CurveFit {
 public:
  CurveFit(const StageCurve& curve, const Interval& results) : curve_(curve), results_(results) {}

  /// The magnitude, up to `most`, beyond which arguments no longer change the result.
  double settling_argument(double most) const;

  /// The finest unit of arguments from `unit` on that puts the curve's corners between entries.
  double aligned_unit(double unit) const;

  /// The finest scale of results with which the lines for these arguments fit their bits.
  double least_scale(double unit, const Interval& arguments) const;

  /// The lines of least squared error.
  std::vector<Line> lines(double unit, double scale, int zero_point) const;

 private:
  struct RealLine {
    double slope = 0;  ///< for each unit
    double middle = 0;
    double height = 0;  ///< at the middle
  };

  double at(double argument) const;
  RealLine fit(const Interval& units, double unit) const;

  StageCurve curve_;
  Interval results_;
};

}  // namespace systola::int8
