#pragma once

// What kind of function each Unary and Binary computes. Passes ask for the kind, so a new function is one row.

#include <cstdint>
#include <span>
#include <string_view>

#include "graph/operations.h"

namespace systola {

enum class UnaryKind : uint8_t {
  Lines,     ///< a few straight pieces
  Parabola,  ///< straight pieces, and one that is a square
  Smooth,    ///< bends near zero, and is straight far from it
  Other,
};

enum class BinaryKind : uint8_t {
  Arithmetic,  ///< sums, products and choices between the operands
  Comparison,  ///< gives Bool
  Bits,        ///< takes only integers
  Other,
};

UnaryKind kind_of(op::UnaryFunction function);
BinaryKind kind_of(op::BinaryFunction function);

/// Whether a table of lines can stand for it over any range.
inline bool is_curve(op::UnaryFunction function) {
  return kind_of(function) == UnaryKind::Parabola || kind_of(function) == UnaryKind::Smooth;
}

/// By enumerator. Stored files hold these names, so they never change.
std::span<const std::string_view> enumerator_names(op::UnaryFunction tag);
std::span<const std::string_view> enumerator_names(op::BinaryFunction tag);

}  // namespace systola
