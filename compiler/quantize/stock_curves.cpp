#include "compiler/quantize/stock_curves.h"

#include "compiler/quantize/lanes.h"

namespace systola {
namespace {

double bend_at(const PiecewiseLinear& curve, size_t knot) {
  return curve.slopes[knot] - (knot == 0 ? 0 : curve.slopes[knot - 1]);
}

}  // namespace

double working_range(const PiecewiseLinear& curve) {
  const double reach = std::max(-curve.knots.front(), curve.knots.back());
  double range = reach;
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

// With knots t and c = min(x, the last knot), the curve is a constant + tail * max(x, the last knot) + the sum of
// bend[k] * max(c, t[k]). The knots ascend, so each maximum can be taken in place.
void append_piecewise_linear(ActionList& actions, const PiecewiseLinear& curve, const LaneValues& scale, Route route,
                             const Grid& grid) {
  const size_t width = scale.size();
  const auto knot = [&](size_t k) {
    return per_lane(width, [&](size_t j) { return grid.nearest(curve.knots[k] / scale[j]); });
  };
  const auto everywhere = [&](double value) { return LaneValues(width, static_cast<float>(value)); };
  // Taken with the machine's rounding, so that the flat left end is exact.
  std::vector<double> left_sum(width);
  const auto add_to_left_sum = [&](size_t k, double factor) {
    const LaneValues at = knot(k);
    for (size_t j = 0; j < width; ++j) {
      left_sum[j] += grid.real(grid.format().mac(grid.scalar(at[j]), grid.scalar(factor), 0));
    }
  };

  const size_t last = curve.knots.size() - 1;
  const double tail = curve.slopes[last];
  if (tail != 0) {
    actions.apply(SimdOp::Max, knot(last), route);
    actions.multiply(everywhere(tail), everywhere(grid.step()), {route.to, route.to});
    add_to_left_sum(last, tail);
    route.adds = true;
  }
  actions.apply(SimdOp::Min, knot(last), {route.from, route.from});
  for (size_t k = 0; k < last; ++k) {
    const double bend = bend_at(curve, k);
    if (bend == 0 && route.adds) continue;
    actions.apply(SimdOp::Max, knot(k), {route.from, route.from});
    actions.apply(SimdOp::Multiply, everywhere(bend), route);
    add_to_left_sum(k, bend);
    route.adds = true;
  }
  if (!route.adds) actions.clear(route.to);
  actions.apply(SimdOp::Add, per_lane(width, [&](size_t j) { return curve.left_value / scale[j] - left_sum[j]; }),
                {route.to, route.to});
}

}  // namespace systola
