#pragma once

// The names of operations, of their fields and of enumerators, which the printer and the JSON form share. Stored files
// hold these names, so they never change.

#include <array>
#include <span>
#include <string_view>
#include <type_traits>

#include "graph/functions.h"
#include "graph/operations.h"

namespace systola {

inline constexpr std::array<std::string_view, std::variant_size_v<Operation>> kOperationKinds = {
    "Conv",     "MatMul",  "Window",     "Take",      "Reshape",    "Transpose", "Concat",      "Unary",   "Binary",
    "Softmax",  "Cast",    "TopIndices", "Lookup",    "Select",     "Quantize",  "Dequantize",  "Scatter", "GridSample",
    "RoiAlign", "ShapeOf", "Iota",       "ReshapeTo", "ReduceAxis", "NonZero",   "SelectBoxes", "Choose",  "Require"};

inline std::span<const std::string_view> enumerator_names(op::Reduction /*tag*/) {
  static constexpr auto names = std::to_array<std::string_view>({"Sum", "Max", "Min"});
  return names;
}

inline std::span<const std::string_view> enumerator_names(op::Combination /*tag*/) {
  static constexpr auto names = std::to_array<std::string_view>({"Replace", "Add", "Mul", "Min", "Max"});
  return names;
}

inline std::span<const std::string_view> enumerator_names(op::Interpolation /*tag*/) {
  static constexpr auto names = std::to_array<std::string_view>({"Nearest", "Linear", "Cubic"});
  return names;
}

inline std::span<const std::string_view> enumerator_names(op::Outside /*tag*/) {
  static constexpr auto names = std::to_array<std::string_view>({"Zeros", "Border", "Reflection"});
  return names;
}

template <typename Enum>
std::string_view enumerator_name(Enum value) {
  return enumerator_names(value)[static_cast<size_t>(value)];
}

/// Calls visit(name, field) for each field of an operation, or of a part of one, const or not.
template <typename Op, typename Visitor>
void for_each_field(Op& op, const Visitor& visit) {
  if constexpr (requires { op.axis; }) visit("axis", op.axis);
  if constexpr (requires { op.function; }) visit("function", op.function);
  using Plain = std::remove_const_t<Op>;
  if constexpr (std::is_same_v<Plain, op::Conv>) {
    visit("transposed", op.transposed);
    visit("groups", op.groups);
    visit("strides", op.strides);
    visit("dilations", op.dilations);
    visit("pads_before", op.pads_before);
  } else if constexpr (std::is_same_v<Plain, op::Window>) {
    visit("reduction", op.reduction);
    visit("axes", op.axes);
  } else if constexpr (std::is_same_v<Plain, op::AxisWindows>) {
    visit("windows", op.windows);
  } else if constexpr (std::is_same_v<Plain, op::WindowTap>) {
    visit("index", op.index);
    visit("weight", op.weight);
  } else if constexpr (std::is_same_v<Plain, op::Take>) {
    visit("indices", op.indices);
    visit("fill", op.fill);
  } else if constexpr (std::is_same_v<Plain, op::Transpose>) {
    visit("permutation", op.permutation);
  } else if constexpr (std::is_same_v<Plain, op::Unary>) {
    visit("alpha", op.alpha);
    visit("beta", op.beta);
  } else if constexpr (std::is_same_v<Plain, op::Softmax>) {
    visit("logarithmic", op.logarithmic);
  } else if constexpr (std::is_same_v<Plain, op::TopIndices>) {
    visit("largest", op.largest);
    visit("last_first", op.last_first);
  } else if constexpr (std::is_same_v<Plain, op::Scatter>) {
    visit("combination", op.combination);
  } else if constexpr (std::is_same_v<Plain, op::GridSample>) {
    visit("interpolation", op.interpolation);
    visit("outside", op.outside);
    visit("align_corners", op.align_corners);
  } else if constexpr (std::is_same_v<Plain, op::RoiAlign>) {
    visit("averages", op.averages);
    visit("half_pixel", op.half_pixel);
    visit("samples", op.samples);
  } else if constexpr (std::is_same_v<Plain, op::ReduceAxis>) {
    visit("reduction", op.reduction);
  } else if constexpr (std::is_same_v<Plain, op::SelectBoxes>) {
    visit("centred", op.centred);
  } else if constexpr (std::is_same_v<Plain, op::Require>) {
    visit("message", op.message);
  }
}

}  // namespace systola
