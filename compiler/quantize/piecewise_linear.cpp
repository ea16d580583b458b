#include "compiler/quantize/piecewise_linear.h"

#include <limits>

namespace systola {
namespace {

/// Every curve is straight from here on.
constexpr float kHorizon = 16;
/// A shorter last segment could be a steep step, which would magnify the rounding of its knots.
constexpr double kShortestLanding = 0.25;
constexpr double kFineError = 5e-4;

/// Knots lie on the grid.
double sample_spacing(const Grid& grid) { return std::max(grid.step(), 1.0 / 256); }

struct Segment {
  int end = 0;  ///< a sample
  double slope = 0;
};

/// Walks outward from zero along one side of a curve, less its tail, so that what is left levels off.
class SideFitter {
 public:
  SideFitter(const op::Unary& function, double direction, double tail, const Grid& grid)
      : grid_(grid), spacing_(sample_spacing(grid)) {
    for (int i = 0; i * spacing_ <= kHorizon; ++i) {
      const double x = direction * i * spacing_;
      values_.push_back(evaluate(function, static_cast<float>(x)) - tail * x);
    }
    level_from_ = static_cast<int>(values_.size()) - 1;
    while (level_from_ > 0 && std::abs(values_[level_from_ - 1] - values_.back()) <= allowed(level_from_ - 1)) {
      --level_from_;
    }
  }

  std::vector<Segment> fit() const {
    std::vector<Segment> segments;
    double value = values_[0];
    for (int start = 0; start + 1 < std::ssize(values_) && !is_finished(start, value);) {
      const Segment segment = longest_segment(start, value);
      value += segment.slope * (segment.end - start) * spacing_;
      start = segment.end;
      segments.push_back(segment);
    }
    return segments;
  }

 private:
  double allowed(int sample) const {
    return std::max(grid_.step() / 2, kFineError * std::clamp(sample * spacing_, 0.1, 1.0));
  }

  /// Far values are common, and their errors all have one sign, so the walk ends close to the final level.
  bool is_finished(int sample, double value) const {
    return sample >= level_from_ && std::abs(value - values_.back()) <= allowed(sample) / 3;
  }

  /// Narrows the slopes that stay near every sample so far, until none on the grid is left.
  Segment longest_segment(int start, double value) const {
    double low = -std::numeric_limits<double>::infinity();
    double high = -low;
    Segment segment{start + 1, grid_.nearest((values_[start + 1] - value) / spacing_)};
    for (int i = start + 1; i < std::ssize(values_); ++i) {
      const double length = (i - start) * spacing_;
      low = std::max(low, (values_[i] - allowed(i) - value) / length);
      high = std::min(high, (values_[i] + allowed(i) - value) / length);
      const double landing = grid_.nearest((values_.back() - value) / length);
      const bool may_land = length >= kShortestLanding && low <= landing && landing <= high;
      if (may_land && is_finished(i, value + landing * length)) return {i, landing};
      const double slope = grid_.nearest((low + high) / 2);
      if (slope < low || slope > high) break;
      if ((i - std::max(start, level_from_)) * spacing_ > 1) break;  // near enough, but not level: try again from here
      segment = {i, slope};
    }
    return segment;
  }

  Grid grid_;
  double spacing_;
  std::vector<double> values_;
  int level_from_ = 0;  ///< the first sample from which all are near the last
};

}  // namespace

double tail_slope(const op::Unary& function) {
  const double slope = (evaluate(function, 4 * kHorizon) - evaluate(function, 2 * kHorizon)) / (2 * kHorizon);
  return std::abs(slope) < 1e-6 ? 0 : slope;
}

PiecewiseLinear fit_piecewise_linear(const op::Unary& function, const Grid& grid) {
  PiecewiseLinear fit{.left_value = evaluate(function, 0)};
  const double spacing = sample_spacing(grid);
  int start = 0;
  for (const Segment& segment : SideFitter(function, -1, 0, grid).fit()) {
    fit.left_value += segment.slope * (segment.end - start) * spacing;
    fit.knots.insert(fit.knots.begin(), -segment.end * spacing);
    fit.slopes.insert(fit.slopes.begin(), -segment.slope);
    start = segment.end;
  }
  const double tail = tail_slope(function);
  fit.knots.push_back(0);
  for (const Segment& segment : SideFitter(function, 1, tail, grid).fit()) {
    fit.slopes.push_back(segment.slope + grid.nearest(tail));
    fit.knots.push_back(segment.end * spacing);
  }
  fit.slopes.push_back(grid.nearest(tail));
  return fit;
}

}  // namespace systola
