#pragma once

// Reads chains of arithmetic with single numbers as formulas, so that a pattern matches however an exporter arranged
// it.

#include <array>
#include <optional>

#include "compiler/simplify/rewriter.h"

namespace systola {

/// A Binary of a floating tensor and one number that leaves the tensor's shape as it is.
struct WithNumber {
  op::BinaryFunction function = op::BinaryFunction::Add;
  ValueId tensor = 0;
  double number = 0;
  bool number_first = false;
};

std::optional<WithNumber> as_with_number(const Rewriter& rewriter, const Operation& operation,
                                         const std::vector<ValueId>& inputs);

/// scale * base + offset.
struct AffineForm {
  ValueId base = 0;
  double scale = 1;
  double offset = 0;
};

/// One step back: nothing if the operation is not affine in one tensor.
std::optional<AffineForm> as_affine(const Rewriter& rewriter, const Operation& operation,
                                    const std::vector<ValueId>& inputs);

/// Goes back over at most `steps` affine nodes.
AffineForm peel_affine(const Rewriter& rewriter, AffineForm form, int steps = 4);

/// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

/// A value as a polynomial in x, if a few nodes of arithmetic make it one.
std::optional<Cubic> as_cubic(const Rewriter& rewriter, ValueId value, ValueId x);

/// Equal to three digits, which is all that exporters' half-precision constants keep of 1/6 or the root of 2.
bool is_near(double value, double wanted);
bool is_near(const Cubic& value, const Cubic& wanted);

}  // namespace systola
