#pragma once

#include "graph/operations.h"

namespace systola {

/// Whether the function is none of those that are straight far from zero, but a table can stand for it on a target with
/// WideTables.
inline bool is_wide_curve(op::UnaryFunction function) {
  using enum op::UnaryFunction;
  return function == Exp || function == Log || function == Sqrt || function == Erf || function == Reciprocal ||
         function == InverseSqrt;
}

}  // namespace systola
