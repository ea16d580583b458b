// Reading, making and changing shapes that depend on the data.

#include <array>

#include "compiler/onnx/operators/compose.h"
#include "compiler/onnx/run_time/compose.h"
#include "compiler/onnx/run_time/forms.h"

namespace systola::onnx_import::run_time {
namespace {

Operand shape(NodeReader& node) {
  const int64_t rank = node.rank(0);
  const auto position = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = position(node.integer("start", 0));
  const int64_t end = std::max(start, position(node.integer("end", rank)));
  return slice(node.builder(), node.builder().add(op::ShapeOf{}, {node.input(0)}), 0, start, end - start);
}

Operand size(NodeReader& node) { return product(node.builder(), sizes_of(node.builder(), node.input(0))).id(); }

Operand range(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  node.accept({"stash_type"});  // the precision of 16-bit floats' arithmetic
  const ValueId start = builder.reshape(node.input(0), {});
  const ValueId delta = builder.reshape(node.input(2), {});
  ValueId span = builder.binary(BinaryFunction::Sub, builder.reshape(node.input(1), {}), start);
  const bool floating = is_floating(builder.element(start));
  if (!floating) {  // so that the division rounds up
    span = builder.binary(BinaryFunction::Add, span, delta);
    span = builder.binary(BinaryFunction::Sub, span, builder.unary(UnaryFunction::Sign, delta));
  }
  ValueId steps = builder.binary(BinaryFunction::Div, span, delta);
  if (floating) steps = builder.cast(builder.unary(UnaryFunction::Ceil, steps), ElementType::Int64);
  const ValueId index = builder.cast(positions(Integers(builder, steps).at_least(0)).id(), builder.element(start));
  return builder.binary(BinaryFunction::Add, builder.binary(BinaryFunction::Mul, index, delta), start);
}

Operand constant_of_shape(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const auto* stored = node.attribute<StoredTensor>("value");
  const ValueId value = stored != nullptr ? builder.constant((*stored)()) : builder.constant({}, {0});
  return expand(builder, builder.reshape(value, {}), elements_of(builder, node.input(0)));
}

Operand expand_to(NodeReader& node) {
  return expand(node.builder(), node.input(0), elements_of(node.builder(), node.input(1)));
}

Operand reshape_to(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  Sizes sizes = elements_of(builder, node.input(1));
  if (!node.flag("allowzero")) {
    const Sizes from = sizes_of(builder, node.input(0));
    for (size_t axis = 0; axis < sizes.size() && axis < from.size(); ++axis) {
      sizes[axis] = sizes[axis].unless(sizes[axis].equals(0), from[axis]);
    }
  }
  return reshape(builder, node.input(0), sizes);
}

Operand flatten_to_matrix(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const int rank = node.rank(0);
  const int axis = node.integer("axis", 1) == rank ? rank : node.axis("axis", 1, rank);
  const Sizes sizes = sizes_of(builder, node.input(0));
  const Integers rows = product(builder, std::span(sizes).first(axis));
  return reshape(builder, node.input(0), {rows, product(builder, std::span(sizes).subspan(axis))});
}

/// Without axes the rank itself would depend on the data, so a run-time size is taken not to be 1, and checked.
Operand squeeze_axes(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  ValueId x = node.input(0);
  const std::optional<Shape> given = node.integers("axes", 1);
  if (given && !given->empty()) return run_time::squeeze(builder, x, resolve_axes(given, node.rank(0)));
  const Sizes sizes = sizes_of(builder, x);
  const op::Require require{
      "on this input it would drop one more axis; export the model with the axes of Squeeze named"};
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (sizes[axis].known() == 1) axes.push_back(axis);
    if (sizes[axis].known()) continue;
    x = builder.add(require, {x, with_scalar(builder, BinaryFunction::Equal, sizes[axis].equals(1).id(), 0)});
  }
  return run_time::squeeze(builder, x, axes);
}

Operand unsqueeze_axes(NodeReader& node) {
  const std::optional<Shape> given = node.integers("axes", 1);
  if (!given) refuse("it has no axes");
  const Shape result(node.rank(0) + given->size(), 1);
  check_shape(result);
  return unsqueeze(node.builder(), node.input(0), resolve_axes(given, static_cast<int>(result.size())));
}

Operand concat(NodeReader& node) {
  std::vector<ValueId> parts = node.inputs();
  // Exporters join empty lists of any rank and type.
  std::erase_if(parts, [&](ValueId part) { return node.builder().graph().shape(part) == Shape{0}; });
  return node.builder().add(op::Concat{node.axis("axis", {}, node.builder().rank(parts[0]))}, parts);
}

Operand top_k(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const int axis = node.axis("axis", -1, node.rank(0));
  const ValueId count = node.has_input(1) ? node.input(1) : Integers::number(builder, node.integer("k")).id();
  node.accept({"sorted"});  // unsorted permits any order
  const ValueId indices = builder.add(op::TopIndices{axis, node.flag("largest", true), false}, {node.input(0), count});
  node.set_output(1, indices);
  return builder.add(op::Lookup{axis}, {node.input(0), indices});
}

template <bool Logarithmic>
Operand softmax_along(NodeReader& node) {
  const int rank = node.rank(0);
  const int axis = node.axis("axis", node.opset() < 13 && rank > 1 ? 1 : -1, rank);
  if (node.opset() < 13 && axis != rank - 1) refuse("it spans several axes; export the model with opset 13 or later");
  return node.builder().add(op::Softmax{axis, Logarithmic}, {node.input(0)});
}

Operand matmul(NodeReader& node) { return node.builder().add(op::MatMul{}, node.inputs()); }

Operand gemm(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const auto operand = [&](size_t index, std::string_view transposed) {
    return builder.transpose(node.input(index), node.flag(transposed) ? std::vector{1, 0} : std::vector{0, 1});
  };
  const ValueId left = operand(0, "transA");
  const ValueId result =
      scaled(builder, builder.add(op::MatMul{}, {left, operand(1, "transB")}), node.real("alpha", 1));
  const float beta = node.real("beta", 1);
  return node.has_input(2) ? builder.binary(BinaryFunction::Add, result, scaled(builder, node.input(2), beta)) : result;
}

}  // namespace

std::span<const Form> shaping_forms() {
  static constexpr auto table = std::to_array<Form>({
      {"Concat", concat},
      {"ConstantOfShape", constant_of_shape, 0},
      {"Expand", expand_to, 1},
      {"Flatten", flatten_to_matrix},
      {"Gemm", gemm},
      {"LogSoftmax", softmax_along<true>},
      {"MatMul", matmul},
      {"Range", range, 0},
      {"Reshape", reshape_to, 1},
      {"Shape", shape},
      {"Size", size},
      {"Softmax", softmax_along<false>},
      {"Squeeze", squeeze_axes},
      {"TopK", top_k, 1},
      {"Unsqueeze", unsqueeze_axes},
  });
  return table;
}

}  // namespace systola::onnx_import::run_time
