#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace systola::int8 {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

struct Interval {
  double low = 0;
  double high = 0;

  double magnitude() const { return std::max(std::abs(low), std::abs(high)); }
  double span() const { return high - low; }
  double limit(double value) const { return std::min(std::max(value, low), high); }
  Interval hull(const Interval& other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
  Interval within(const Interval& bounds) const { return {bounds.limit(low), bounds.limit(high)}; }

  Interval operator+(const Interval& other) const { return {low + other.low, high + other.high}; }
  Interval operator+(double term) const { return {low + term, high + term}; }
  Interval operator*(double factor) const {
    if (factor == 0) return {};
    return factor > 0 ? Interval{low * factor, high * factor} : Interval{high * factor, low * factor};
  }
  Interval operator*(const Interval& other) const {
    const auto times = [](double a, double b) { return a == 0 || b == 0 ? 0 : a * b; };
    const auto [least, most] =
        std::minmax({times(low, other.low), times(low, other.high), times(high, other.low), times(high, other.high)});
    return {least, most};
  }
};

constexpr Interval kEverything{-kUnbounded, kUnbounded};
/// The hull of this and any interval is that interval.
constexpr Interval kNothing{kUnbounded, -kUnbounded};

/// For each buffer or stage, a value for each lane of each block.
template <typename Value>
using PerLane = std::vector<std::vector<Value>>;

}  // namespace systola::int8
