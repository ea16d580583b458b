// Constants, element-wise arithmetic, products, reductions and rankings.

#include <array>

#include "compiler/onnx/run_time/compose.h"
#include "compiler/tensorflow/operations.h"

namespace systola::tensorflow_import {
namespace {

constexpr auto kInt32 = static_cast<int64_t>(ElementType::Int32);
constexpr auto kInt64 = static_cast<int64_t>(ElementType::Int64);

/// A tensor that stores fewer values than its shape holds repeats the last, or is all zeros.
Operand constant(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const auto* stored = node.attribute<StoredTensor>("value");
  if (stored == nullptr) refuse("it holds no tensor");
  const Shape shape = node.integers("shape").value_or(Shape{});
  check_shape(shape);
  Tensor tensor = (*stored)();
  const int64_t count = element_count(shape);
  if (tensor.size() > count) refuse("it holds {} values, too many for the shape {}", tensor.size(), to_string(shape));
  builder.reserve(count - tensor.size(), sizeof(int64_t));
  with_storage(tensor.element, [&](auto data) {
    auto& values = tensor.*data;
    const auto last = values.empty() ? 0 : values.back();
    values.resize(count, last);
  });
  tensor.shape = shape;
  return builder.constant(std::move(tensor));
}

/// An operation that only checks its input, or lets a caller replace it.
Operand pass_on(NodeReader& node) {
  node.accept({"shape", "message"});
  return node.input(0);
}

Operand cast(NodeReader& node) { return apply(node, "Cast", {node.input(0)}, {{"to", node.integer("DstT")}}); }

Operand relu6(NodeReader& node) { return node.builder().unary(UnaryFunction::Clip, node.input(0), 0, 6); }

Operand leaky_relu(NodeReader& node) {
  return node.builder().unary(UnaryFunction::LeakyRelu, node.input(0), node.real("alpha", 0.2F));
}

Operand rsqrt(NodeReader& node) { return apply(node, "Reciprocal", {apply(node, "Sqrt", {node.input(0)})}); }

/// As 1 + erf(-x), in which the simplifier knows a GELU.
Operand erfc(NodeReader& node) {
  const ValueId error = apply(node, "Erf", {apply(node, "Neg", {node.input(0)})});
  return with_scalar(node.builder(), BinaryFunction::Add, error, 1);
}

template <UnaryFunction Function>
Operand unary(NodeReader& node) {
  return node.builder().unary(Function, node.input(0));
}

Operand square(NodeReader& node) { return apply(node, "Mul", {node.input(0), node.input(0)}); }

Operand squared_difference(NodeReader& node) {
  const ValueId difference = apply(node, "Sub", {node.input(0), node.input(1)});
  return apply(node, "Mul", {difference, difference});
}

Operand floor_div(NodeReader& node) {
  const ValueId x = node.input(0);
  const ValueId y = node.input(1);
  if (is_floating(node.builder().element(x))) return apply(node, "Floor", {apply(node, "Div", {x, y})});
  return apply(node, "Div", {apply(node, "Sub", {x, apply(node, "Mod", {x, y})}), y});
}

/// TensorFlow divides in the inputs' own precision, and so may find one element fewer than onnxruntime.
Operand range(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId start = node.input(0);
  const ValueId delta = node.input(2);
  if (!is_floating(builder.element(start))) return apply(node, "Range", {start, node.input(1), delta});
  const ValueId count = apply(node, "Ceil", {apply(node, "Div", {apply(node, "Sub", {node.input(1), start}), delta})});
  const ValueId steps = apply(node, "Range", {builder.constant({}, {0}), count, builder.constant({}, {1})});
  return builder.cast(apply(node, "Add", {apply(node, "Mul", {steps, delta}), start}), builder.element(start));
}

Operand not_equal(NodeReader& node) {
  return apply(node, "Not", {apply(node, "Equal", {node.input(0), node.input(1)})});
}

/// Unlike SelectV2's, a list of conditions chooses along the first axis.
Operand select(NodeReader& node) {
  const std::vector<int> added = node.rank(0) == 1 ? axes_from(1, node.rank(1)) : std::vector<int>{};
  return apply(node, "Where",
               {run_time::unsqueeze(node.builder(), node.input(0), added), node.input(1), node.input(2)});
}

ValueId matrix(NodeReader& node, size_t index, std::string_view transposed) {
  if (node.rank(index) < 2) refuse("its input {} must be a matrix", index);
  std::vector<int> order = axes_from(0, node.rank(index));
  if (node.flag(transposed)) std::swap(order.back(), order[order.size() - 2]);
  return node.builder().transpose(node.input(index), order);
}

Operand matmul(NodeReader& node) {
  return apply(node, "MatMul", {matrix(node, 0, "transpose_a"), matrix(node, 1, "transpose_b")});
}

Operand batch_matmul(NodeReader& node) {
  return apply(node, "MatMul", {matrix(node, 0, "adj_x"), matrix(node, 1, "adj_y")});
}

Operand reduce_with(NodeReader& node, std::string_view type) {
  const Attributes attributes = {{"keepdims", node.integer("keep_dims", 0)}, {"noop_with_empty_axes", int64_t{1}}};
  return apply(node, type, {node.input(0), node.input(1)}, attributes);
}

Operand arg_extreme(NodeReader& node, std::string_view type) {
  const Attributes attributes = {{"axis", constant_integer(node, 1, "dimension")}, {"keepdims", int64_t{0}}};
  return apply(node, "Cast", {apply(node, type, {node.input(0)}, attributes)},
               {{"to", node.integer("output_type", kInt64)}});
}

Operand top_k(NodeReader& node) {
  node.accept({"sorted"});  // unsorted permits any order
  const std::vector<ValueId> top = apply_all(node, "TopK", {node.input(0), node.input(1)}, {}, 2);
  return set_outputs(node, {top[0], apply(node, "Cast", {top[1]}, {{"to", node.integer("index_type", kInt32)}})});
}

Operand where(NodeReader& node) { return node.builder().transpose(apply(node, "NonZero", {node.input(0)}), {1, 0}); }

/// Of one picture and one class.
Operand non_max_suppression(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  std::vector<Operand> inputs = {run_time::unsqueeze(builder, node.input(0), {0}),
                                 run_time::unsqueeze(builder, node.input(1), {0, 1})};
  for (size_t i = 2; i < node.input_count(); ++i) inputs.emplace_back(node.input(i));
  const ValueId rows = apply(node, "NonMaxSuppression", inputs);
  const ValueId boxes = apply(node, "Gather", {rows, integer_constant(builder, {}, {2})}, {{"axis", int64_t{1}}});
  return builder.cast(boxes, ElementType::Int32);
}

}  // namespace

std::span<const Conversion> arithmetic_conversions() {
  static constexpr auto table = std::to_array<Conversion>({
      {"All", [](NodeReader& node) { return reduce_with(node, "ReduceMin"); }},
      {"Any", [](NodeReader& node) { return reduce_with(node, "ReduceMax"); }},
      {"ArgMax", [](NodeReader& node) { return arg_extreme(node, "ArgMax"); }},
      {"ArgMin", [](NodeReader& node) { return arg_extreme(node, "ArgMin"); }},
      {"BatchMatMul", batch_matmul},
      {"BatchMatMulV2", batch_matmul},
      {"Cast", cast},
      {"CheckNumerics", pass_on},
      {"Const", constant},
      {"EnsureShape", pass_on},
      {"Erfc", erfc},
      {"Expm1", unary<UnaryFunction::Expm1>},
      {"FloorDiv", floor_div},
      {"IdentityN", [](NodeReader& node) { return set_outputs(node, node.inputs()); }},
      {"LeakyRelu", leaky_relu},
      {"Log1p", unary<UnaryFunction::Log1p>},
      {"MatMul", matmul},
      {"Max", [](NodeReader& node) { return reduce_with(node, "ReduceMax"); }},
      {"Mean", [](NodeReader& node) { return reduce_with(node, "ReduceMean"); }},
      {"Min", [](NodeReader& node) { return reduce_with(node, "ReduceMin"); }},
      {"NonMaxSuppressionV2", non_max_suppression},
      {"NonMaxSuppressionV3", non_max_suppression},
      {"NotEqual", not_equal},
      {"PlaceholderWithDefault", pass_on},
      {"Prod", [](NodeReader& node) { return reduce_with(node, "ReduceProd"); }},
      {"Range", range},
      {"Relu6", relu6},
      {"Rsqrt", rsqrt},
      {"Select", select},
      {"Square", square},
      {"SquaredDifference", squared_difference},
      {"Sum", [](NodeReader& node) { return reduce_with(node, "ReduceSum"); }},
      {"TopKV2", top_k},
      {"Where", where},
  });
  return table;
}

}  // namespace systola::tensorflow_import
