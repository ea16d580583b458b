#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "arch/architecture.h"
#include "arch/metadata.h"
#include "graph/tensor.h"

namespace systola {

/// Whole vectors, one after another, lane 0 first.
using Vectors = std::vector<Scalar>;

/// The values that a number format could not hold.
struct Overflow {
  int64_t count = 0;
  double worst = 0;  ///< the one furthest out of range
  double limit = 0;  ///< the largest that would have fitted in its place

  void note(double value, double largest_held);
  void merge(const Overflow& other);

  /// A warning about the input of that name.
  std::string describe(const std::string& input) const;
};

/// `format.from_real(value / scale)`, noting in `overflow` if that saturates.
Scalar to_scalar(double value, double scale, const NumberFormat& format, Overflow& overflow);

/// A tensor of the port's size in the port's layout and scales. Unused lanes stand for zero. Refuses NaN.
Vectors pack_port(const Tensor& tensor, const Port& port, const Architecture& arch, Overflow* overflow = nullptr);

/// The reverse; the result is float32.
Tensor unpack_port(std::span<const Scalar> vectors, const Port& port, const Architecture& arch);

}  // namespace systola
