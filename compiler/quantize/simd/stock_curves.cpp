#include "compiler/quantize/simd/stock_curves.h"

#include "compiler/quantize/lanes.h"

namespace systola {
namespace {

constexpr double kMostGain = 16;

double bend_at(const PiecewiseLinear& curve, size_t knot) {
  return curve.slopes[knot] - (knot == 0 ? 0 : curve.slopes[knot - 1]);
}

/// The magnitude that the sum of the bends reaches on the way.
double sum_range(const PiecewiseLinear& curve) {
  double range = std::abs(curve.slopes.back() * curve.knots.back());
  for (const double x : curve.knots) {
    double sum = curve.slopes.back() * curve.knots.back();
    for (size_t k = 0; k + 1 < curve.knots.size(); ++k) {
      const double term = bend_at(curve, k) * std::max(x, curve.knots[k]);
      sum += term;
      range = std::max({range, std::abs(term), std::abs(sum)});
    }
  }
  return 1.01 * range + std::abs(curve.left_value);
}

}  // namespace

double working_range(const PiecewiseLinear& curve) {
  return std::max({-curve.knots.front(), curve.knots.back(), sum_range(curve)});
}

// With knots t and c = min(x, the last knot), the curve is a constant + tail * max(x, the last knot) + the sum of
// bend[k] * max(c, t[k]). The knots ascend, so each maximum can be taken in place. Every bend is rounded, so they are
// summed with a gain, apart from the tail.
LaneValues append_piecewise_linear(ActionList& actions, const PiecewiseLinear& curve, const LaneValues& scale,
                                   Route route, bool has_third_plane, const Grid& grid) {
  const size_t width = scale.size();
  const size_t last = curve.knots.size() - 1;
  const auto tail = static_cast<float>(curve.slopes[last]);
  const int sum_plane = tail != 0 && has_third_plane ? 2 : route.to;
  const bool shares_plane = tail != 0 && !has_third_plane;
  const double spare = shares_plane ? 0 : grid.largest() / sum_range(curve);
  const double most_gain = std::min(kMostGain, std::ceil(grid.largest()) / 2);
  const LaneValues gain = per_lane(
      width, [&](size_t j) { return std::exp2(std::floor(std::log2(std::clamp(spare * scale[j], 1.0, most_gain)))); });
  const auto knot = [&](size_t k) {
    return per_lane(width, [&](size_t j) { return grid.nearest(curve.knots[k] / scale[j]); });
  };

  // What the sum lacks where x is left of every knot, taken with the machine's rounding so that it is exact there.
  LaneValues constant = per_lane(width, [&](size_t j) { return curve.left_value / scale[j] * gain[j]; });
  const auto take_from_constant = [&](const LaneValues& at, const LaneValues& factor) {
    for (size_t j = 0; j < width; ++j) {
      constant[j] -= static_cast<float>(grid.real(grid.format().mac(grid.scalar(at[j]), grid.scalar(factor[j]), 0)));
    }
  };
  if (tail != 0) {
    actions.apply(SimdOp::Max, knot(last), route);
    actions.multiply(LaneValues(width, tail), LaneValues(width, 1), {route.to, route.to});
    take_from_constant(knot(last), times(gain, tail));
  }
  actions.apply(SimdOp::Min, knot(last), {route.from, route.from});
  for (size_t k = 0; k < last; ++k) {
    const LaneValues bend = times(gain, bend_at(curve, k));
    if (k > 0 && all_equal(bend, 0)) continue;
    actions.apply(SimdOp::Max, knot(k), {route.from, route.from});
    actions.apply(SimdOp::Multiply, bend, {route.from, sum_plane, k > 0 || shares_plane});
    take_from_constant(knot(k), bend);
  }
  if (last == 0 && !shares_plane) actions.clear(sum_plane);
  actions.apply(SimdOp::Add, constant, {sum_plane, sum_plane});
  if (sum_plane == route.to) return over(scale, gain);
  actions.apply(SimdOp::Multiply, over(LaneValues(width, 1), gain), {sum_plane, route.to, true});
  return scale;
}

}  // namespace systola
