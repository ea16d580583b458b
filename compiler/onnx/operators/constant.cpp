// Operators whose results are known at compile time.

#include <array>
#include <cmath>

#include "compiler/onnx/operators/compose.h"

namespace systola::onnx_import {
namespace {

Operand constant(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  for (const std::string_view name : {"value", "sparse_value"}) {
    if (const auto* stored = node.attribute<StoredTensor>(name)) return builder.constant((*stored)());
  }
  if (const auto* value = node.attribute<float>("value_float")) return builder.constant({}, {*value});
  if (const auto* value = node.attribute<int64_t>("value_int")) return integer_constant(builder, {}, {*value});
  if (const auto* values = node.attribute<std::vector<float>>("value_floats")) {
    return builder.constant({std::ssize(*values)}, *values);
  }
  if (const auto values = node.integers("value_ints")) return integer_constant(builder, {std::ssize(*values)}, *values);
  refuse("it holds no numbers; strings are not supported");
}

Operand constant_of_shape(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const auto* stored = node.attribute<StoredTensor>("value");
  const ValueId value = stored != nullptr ? builder.constant((*stored)()) : builder.constant({}, {0});
  return expand(builder, builder.reshape(value, {}), node.constant_integers(0, "input"));
}

Operand shape(NodeReader& node) {
  const Shape sizes = node.shape(0);
  const int64_t rank = std::ssize(sizes);
  const auto position = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = position(node.integer("start", 0));
  const int64_t end = std::max(start, position(node.integer("end", rank)));
  return integer_constant(node.builder(), {end - start}, {sizes.begin() + start, sizes.begin() + end});
}

Operand size(NodeReader& node) { return integer_constant(node.builder(), {}, {element_count(node.shape(0))}); }

Operand range(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const double start = node.constant_scalar(0, "start");
  const double delta = node.constant_scalar(2, "delta");
  double span = node.constant_scalar(1, "limit") - start;
  // A double holds large integers only roughly, but their difference exactly.
  if (builder.element(node.input(0)) == ElementType::Int64 && std::abs(span) < 0x1p62) {
    span = builder.graph().constant(builder.binary(BinaryFunction::Sub, node.input(1), node.input(0)))->at(0);
  }
  const double steps = std::ceil(span / delta);
  if (delta == 0 || !(steps <= kMaxTensorElements)) refuse("a range from {} in steps of {} is too long", start, delta);
  node.accept({"stash_type"});  // the precision of 16-bit floats' arithmetic
  const auto count = static_cast<int64_t>(std::max(steps, 0.0));
  const ValueId index = builder.cast(positions(builder, count), builder.element(node.input(0)));
  const ValueId offset = builder.binary(BinaryFunction::Mul, index, builder.reshape(node.input(2), {}));
  return builder.binary(BinaryFunction::Add, offset, builder.reshape(node.input(0), {}));
}

}  // namespace

std::span<const Operator> constant_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"Constant", constant, Place::Compiler},
      {"ConstantOfShape", constant_of_shape, Place::Compiler},
      {"Range", range, Place::Compiler},
      {"Shape", shape, Place::Compiler},
      {"Size", size, Place::Compiler},
  });
  return table;
}

}  // namespace systola::onnx_import
