#pragma once

// Arithmetic on sizes and positions that may depend on the data. It adds nodes to the graph, or folds to a constant.

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/builder.h"

namespace systola::onnx_import::run_time {

/// An Int64 tensor, or the Bool one that a comparison gives.
class Integers {
 public:
  /// Converts another element type.
  Integers(GraphBuilder& builder, ValueId value);
  static Integers number(GraphBuilder& builder, int64_t value);

  GraphBuilder& builder() const { return *builder_; }
  ValueId id() const { return id_; }

  /// The number, if it is one that the data cannot change.
  std::optional<int64_t> known() const;

  Integers operator+(const auto& other) const { return with(op::BinaryFunction::Add, other); }
  Integers operator-(const auto& other) const { return with(op::BinaryFunction::Sub, other); }
  Integers operator*(const auto& other) const { return with(op::BinaryFunction::Mul, other); }
  /// Towards zero.
  Integers operator/(const auto& other) const { return with(op::BinaryFunction::Div, other); }
  /// With the sign of the divisor.
  Integers operator%(const auto& other) const { return with(op::BinaryFunction::Mod, other); }
  Integers at_least(const auto& other) const { return with(op::BinaryFunction::Max, other); }
  Integers at_most(const auto& other) const { return with(op::BinaryFunction::Min, other); }
  Integers is_below(const auto& other) const { return with(op::BinaryFunction::Less, other); }
  Integers equals(const auto& other) const { return with(op::BinaryFunction::Equal, other); }

  /// These numbers, with `other` in their place where the condition holds.
  Integers unless(const Integers& condition, const Integers& other) const;

 private:
  Integers with(op::BinaryFunction function, const Integers& other) const;
  Integers with(op::BinaryFunction function, int64_t other) const { return with(function, number(*builder_, other)); }

  GraphBuilder* builder_;
  ValueId id_;
};

/// Scalars, one for each axis.
using Sizes = std::vector<Integers>;

/// The elements of a short list of integers. Exporters compute a shape from the whole of another, of which only some
/// sizes depend on the data; the elements that follow from the rest are constants here.
Sizes elements_of(GraphBuilder& builder, ValueId list);

/// A constant in place of a short tensor of integers, if all its elements follow from fixed sizes. Otherwise x.
ValueId fold_fixed_sizes(GraphBuilder& builder, ValueId x);

}  // namespace systola::onnx_import::run_time
