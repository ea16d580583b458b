// Operators that keep or mark elements by their position.

#include <array>

#include "compiler/onnx/operators/compose.h"

namespace systola::onnx_import {
namespace {

using enum op::BinaryFunction;

/// For each element of a matrix, how far it lies above the main diagonal.
ValueId diagonal_numbers(GraphBuilder& builder, int64_t rows, int64_t columns) {
  const ValueId column = positions(builder, columns);
  return builder.binary(Sub, column, positions(builder, rows, 0, 2));
}

/// A product with a mask would turn infinities into NaN, and triangles of minus infinity are this operator's main use.
Operand trilu(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Shape shape = node.shape(0);
  const int rows = resolve_axis(-2, node.rank(0));
  const ValueId k = node.has_input(1) ? builder.reshape(node.input(1), {}) : integer_constant(builder, {}, {0});
  const ValueId numbers = diagonal_numbers(builder, shape[rows], shape.back());
  const ValueId kept =
      node.flag("upper", true) ? builder.binary(LessOrEqual, k, numbers) : builder.binary(LessOrEqual, numbers, k);
  const ValueId x = node.input(0);
  const Tensor* mask = builder.graph().constant(kept);
  if (mask == nullptr) return where(builder, kept, x, scalar(builder, 0, builder.element(x)));
  Shape flat(shape.begin(), shape.end() - 1);
  flat.back() = mask->size();
  const auto source = [&](int64_t i) { return mask->integers[i] != 0 ? i : -1; };
  return builder.reshape(take(builder, builder.reshape(x, flat), rows, mask->size(), source), shape);
}

Operand eye_like(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Shape shape = node.shape(0);
  if (shape.size() != 2) refuse("its input {} must be a matrix", to_string(shape));
  const ElementType element =
      node.has("dtype") ? element_type_of(node.integer("dtype")) : builder.element(node.input(0));
  const ValueId k = integer_constant(builder, {}, {node.integer("k", 0)});
  return builder.cast(builder.binary(Equal, diagonal_numbers(builder, shape[0], shape[1]), k), element);
}

Operand one_hot(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const int64_t depth = constant_count(node, 1, "depth");
  const int axis = node.axis("axis", -1, node.rank(0) + 1);
  const ValueId given = unsqueeze(builder, builder.cast(node.input(0), ElementType::Int64), axis);
  const ValueId wrapped = with_scalar(builder, Add, given, static_cast<double>(depth));
  const ValueId index = where(builder, with_scalar(builder, Less, given, 0), wrapped, given);
  const ValueId hot = builder.binary(Equal, index, positions(builder, depth, axis, node.rank(0) + 1));
  const ValueId values = builder.reshape(node.input(2), {2});
  const ValueId off = slice(builder, values, 0, 0, 1);
  return where(builder, hot, slice(builder, values, 0, 1, 1), off);
}

}  // namespace

std::span<const Operator> mask_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"EyeLike", eye_like, Place::Compiler},
      {"OneHot", one_hot, Place::Host},
      {"Trilu", trilu, Place::Array, "with constant `k`; otherwise on the host"},
  });
  return table;
}

}  // namespace systola::onnx_import
