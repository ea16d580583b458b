#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "arch/number_format.h"
#include "compiler/ir/tiled_network.h"

namespace systola {

/// The numbers that a data type holds, seen as reals. The quantizer gives each lane a scale: the model's value is the
/// machine's number times that scale.
class Grid {
 public:
  explicit Grid(const NumberFormat& format)
      : format_(format),
        steps_per_unit_(std::ldexp(1.0, format.fraction_bits)),
        step_(format.is_float() ? 0 : 1 / steps_per_unit_),
        limit_steps_(std::ldexp(1.0, format.bits - 1)),
        largest_(format.is_float() ? kLargestFloat : format.largest()) {}

  const NumberFormat& format() const { return format_; }
  bool is_float() const { return step_ == 0; }
  double step() const { return step_; }
  double largest() const { return largest_; }

  /// The relative error in a constant that is not worth another pass over the data.
  double tolerance() const { return std::max(step_, 2e-4); }

  /// The nearest scalar, saturated. Inline, unlike NumberFormat's, since every weight comes through here.
  Scalar scalar(double value) const {
    if (is_float()) return std::bit_cast<Scalar>(static_cast<float>(value));
    const double steps = std::min(std::max(value * steps_per_unit_, -limit_steps_), limit_steps_ - 1);
    return static_cast<Scalar>(steps + std::copysign(0.5, steps));
  }

  std::vector<Scalar> scalars(const LaneValues& values) const {
    std::vector<Scalar> result(values.size());
    std::ranges::transform(values, result.begin(), [this](float value) { return scalar(value); });
    return result;
  }

  double real(Scalar value) const { return is_float() ? std::bit_cast<float>(value) : value * step_; }
  double nearest(double value) const { return real(scalar(value)); }

  /// The neighbours of a positive number on the grid. A number that is on it but for float rounding stays.
  double below(double value) const { return nearest(value * (1 + kSlack) - step_ * (0.5 - kSlack)); }
  double above(double value) const { return nearest(value * (1 - kSlack) + step_ * (0.5 - kSlack)); }

  /// Scales that differ by less than this part are the same.
  static constexpr double kSlack = 1e-6;

 private:
  /// Low enough that the product of two is a float.
  static constexpr double kLargestFloat = 1e18;

  NumberFormat format_;
  double steps_per_unit_;
  double step_;
  double limit_steps_;
  double largest_;
};

}  // namespace systola
