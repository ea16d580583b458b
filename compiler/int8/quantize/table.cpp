#include "compiler/int8/quantize/table.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "compiler/int8/reference/evaluate_stages.h"

namespace systola::int8 {
namespace {

constexpr double kLargestField = (1 << (kMultiplierBits - 1)) - 1;
constexpr double kSlopeUnit = 1 << kSlopeShift;

/// Calls `visit(entry, the values of v that it serves)`.
template <typename Visit>
void for_each_entry(Visit visit) {
  for (int32_t first = 0; first < 1 << (kValueBits - 1);) {
    const int32_t size = std::max<int32_t>(1 << kFinestEntryBits, std::bit_floor<uint32_t>(first) / 8);
    visit(table_entry(first), Interval{1.0 * first, first + size - 1.0});
    visit(table_entry(~first), Interval{-1.0 * (first + size), -1.0 - first});
    first += size;
  }
}

}  // namespace

bool is_singular(const StageCurve& curve) {
  using enum op::UnaryFunction;
  const op::UnaryFunction function = curve.function.function;
  return function == Reciprocal || function == InverseSqrt || function == Sqrt || function == Log;
}

/// Rounding can carry an argument just out of the function's domain, where it counts as the domain's edge.
double CurveFit::at(double argument) const {
  float y = follow_curve(curve_, static_cast<float>(argument));
  if (std::isnan(y)) {
    const float edge = is_singular(curve_) ? 0 : std::copysign(1.0F, curve_.inner * static_cast<float>(argument));
    y = curve_.outer * evaluate(curve_.function, edge) + curve_.offset;
  }
  return std::isnan(y) ? 0 : std::clamp(y, -kEnormous, kEnormous);
}

double CurveFit::settling_argument(double most) const {
  constexpr double kStep = 0.9;
  constexpr int kMostSteps = 600;
  const double tolerance = 0.2 * results_.span() / 65536;
  double reach = 0;
  for (double argument : {-most, most}) {
    const double last = results_.limit(at(argument));
    for (int step = 0; step < kMostSteps && std::abs(results_.limit(at(kStep * argument)) - last) <= tolerance;
         ++step) {
      argument *= kStep;
    }
    reach = std::max(reach, std::abs(argument));
  }
  return reach;
}

double CurveFit::aligned_unit(double unit) const {
  if (curve_.function.function != op::UnaryFunction::HardSwish) return unit;
  const double corner = 3 / std::abs(curve_.inner);
  double units = 0;
  for_each_entry(
      [&](int, const Interval& own) { units = own.low * unit <= corner ? std::max(units, own.low) : units; });
  return units > 0 && corner / unit < 1 << (kValueBits - 1) ? corner / units : unit;
}

/// Only the points within the results' range count, since the drain's limits give the rest.
CurveFit::RealLine CurveFit::fit(const Interval& units, double unit) const {
  constexpr int kPoints = 16;
  std::vector<std::pair<double, double>> points;
  RealLine line;
  for (int index = 0; index < kPoints; ++index) {
    const double x = units.low + units.span() * (index + 0.5) / kPoints;
    const double y = at(x * unit);
    if (y != results_.limit(y)) continue;
    points.emplace_back(x, y);
    line.middle += x;
    line.height += y;
  }
  if (points.empty()) return {0, 0, results_.limit(at((units.low + units.high) / 2 * unit))};
  line.middle /= static_cast<double>(points.size());
  line.height /= static_cast<double>(points.size());
  double spread = 0;
  for (const auto& [x, y] : points) {
    line.slope += (x - line.middle) * (y - line.height);
    spread += (x - line.middle) * (x - line.middle);
  }
  line.slope = spread > 0 ? line.slope / spread : 0;
  return line;
}

double CurveFit::least_scale(double unit, const Interval& arguments) const {
  // Beyond this, a line that is too flat does less harm than coarser results.
  constexpr double kMostCoarsening = 16;
  double scale = 0;
  for_each_entry([&](int, const Interval& units) {
    if (units.high * unit < arguments.low || units.low * unit > arguments.high) return;
    const RealLine line = fit(units, unit);
    scale = std::max({scale, 256 * std::abs(line.slope) * kSlopeUnit / kLargestField,
                      256 * std::abs(line.height - line.slope * line.middle) / (kLargestField - 32768)});
  });
  return std::min(scale, kMostCoarsening * results_.span() / 255);
}

std::vector<Line> CurveFit::lines(double unit, double scale, int zero_point) const {
  // The lanes can hold more than was asked of them.
  const CurveFit held(curve_, (Interval{-128.5, 127.5} + -zero_point) * scale);
  std::vector<Line> table(kTableEntries);
  const auto field = [](double value) { return std::rint(std::clamp(value, -kLargestField, kLargestField)); };
  for_each_entry([&](int entry, const Interval& units) {
    const RealLine line = held.fit(units, unit);
    const double height = 256 * line.height / scale + word_of(static_cast<int8_t>(zero_point));
    double slope = field(256 * line.slope / scale * kSlopeUnit);
    // A line whose intercept does not fit turns about its middle until it does.
    if (const double intercept = height - slope * line.middle / kSlopeUnit; std::abs(intercept) > kLargestField) {
      slope = std::trunc((height - field(intercept)) / line.middle * kSlopeUnit);
    }
    table[entry] = {static_cast<int32_t>(slope),
                    static_cast<int32_t>(field(height - slope * line.middle / kSlopeUnit))};
  });
  return table;
}

}  // namespace systola::int8
