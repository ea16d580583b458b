// Convolutions and matrix products.

#include <array>
#include <cmath>

#include "compiler/onnx/operators/compose.h"
#include "compiler/onnx/operators/sliding.h"

namespace systola::onnx_import {
namespace {

ValueId convolution(NodeReader& node, std::vector<ValueId> inputs, bool transposed) {
  GraphBuilder& builder = node.builder();
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (builder.graph().constant(inputs[i]) != nullptr) continue;
    refuse("its weights '{}' depend on the model's input; store them as initializers", builder.graph().name(inputs[i]));
  }
  const Shape weights = builder.shape(inputs[1]);
  const Shape kernel(weights.end() - static_cast<int64_t>(spatial_rank(weights)), weights.end());
  if (const auto stated = node.integers("kernel_shape"); stated && *stated != kernel) {
    refuse("'kernel_shape' is {}, but the weights are {}", to_string(*stated), to_string(weights));
  }
  op::Conv conv{transposed, node.count("group", 1), {}, {}, {}};
  Shape pads_after;
  for (const SlidingAxis& axis : read_sliding(node, builder.shape(inputs[0]), kernel, transposed)) {
    conv.strides.push_back(axis.stride);
    conv.dilations.push_back(axis.dilation);
    conv.pads_before.push_back(axis.pad_before);
    pads_after.push_back(axis.pad_after);
  }
  return builder.conv(std::move(conv), std::move(inputs), pads_after);
}

template <bool Transposed>
Operand conv(NodeReader& node) {
  std::vector<ValueId> inputs = {node.input(0), node.input(1)};
  if (node.has_input(2)) inputs.push_back(node.input(2));
  return convolution(node, inputs, Transposed);
}

ValueId swap_last_axes(GraphBuilder& builder, ValueId x) {
  std::vector<int> order = axes_from(0, static_cast<int>(builder.shape(x).size()));
  std::swap(order.back(), order[order.size() - 2]);
  return builder.transpose(x, order);
}

/// The array holds the right operand, so constant weights on the left change sides: A B = (B' A')'.
ValueId product(GraphBuilder& builder, ValueId a, ValueId b) {
  const Graph& graph = builder.graph();
  infer_result(graph, op::MatMul{}, {a, b}, {});  // so that a refusal shows the shapes as the model has them
  if (graph.constant(a) == nullptr || graph.constant(b) != nullptr) return builder.add(op::MatMul{}, {a, b});
  return swap_last_axes(builder, builder.add(op::MatMul{}, {swap_last_axes(builder, b), swap_last_axes(builder, a)}));
}

Operand gemm(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId result = gemm_product(node, node.input(0), node.input(1));
  const float beta = node.real("beta", 1);
  if (node.opset() < 7) node.accept({"broadcast"});  // only permits what later opsets always do
  if (!node.has_input(2)) return result;
  if (broadcast_shapes(builder.shape(result), node.shape(2)) != builder.shape(result)) {
    refuse("C {} does not broadcast to {}", to_string(node.shape(2)), to_string(builder.shape(result)));
  }
  return beta == 0 ? result : builder.binary(BinaryFunction::Add, result, scaled(builder, node.input(2), beta));
}

/// onnxruntime's optimiser appends an activation to a product. Parameters that it leaves out have ONNX's defaults.
ValueId activate(NodeReader& node, ValueId x, const std::vector<float>& parameters) {
  using enum op::UnaryFunction;
  const auto parameter = [&](size_t i, float otherwise) { return i < parameters.size() ? parameters[i] : otherwise; };
  const std::string_view name =
      node.choice("activation", {"", "Relu", "Clip", "LeakyRelu", "HardSigmoid", "HardSwish", "Sigmoid", "Tanh"});
  GraphBuilder& builder = node.builder();
  if (name.empty()) return x;
  if (name == "Relu") return builder.relu(x);
  if (name == "LeakyRelu") return builder.unary(LeakyRelu, x, parameter(0, 0.01F));
  if (name == "HardSigmoid") return builder.unary(HardSigmoid, x, parameter(0, 0.2F), parameter(1, 0.5F));
  if (name == "HardSwish") return builder.unary(HardSwish, x);
  if (name != "Clip") return builder.unary(name == "Tanh" ? Tanh : Sigmoid, x);
  const ValueId raised = with_scalar(builder, BinaryFunction::Max, x, parameter(0, -INFINITY));
  return with_scalar(builder, BinaryFunction::Min, raised, parameter(1, INFINITY));
}

Operand fused_conv(NodeReader& node) {
  ValueId x = std::get<ValueId>(conv<false>(node));
  if (node.has_input(3)) x = node.builder().binary(BinaryFunction::Add, x, node.input(3));
  const auto* parameters = node.attribute<std::vector<float>>("activation_params");
  return activate(node, x, parameters != nullptr ? *parameters : std::vector<float>{});
}

Operand fused_gemm(NodeReader& node) {
  std::vector<float> parameters;
  if (node.has("activation_alpha")) parameters.push_back(node.real("activation_alpha"));
  if (node.has("activation_beta")) parameters = {node.real("activation_alpha"), node.real("activation_beta")};
  return activate(node, std::get<ValueId>(gemm(node)), parameters);
}

Operand matmul(NodeReader& node) { return multiply_matrices(node.builder(), node.input(0), node.input(1)); }

}  // namespace

ValueId convolve(NodeReader& node, std::vector<ValueId> inputs) { return convolution(node, std::move(inputs), false); }

ValueId multiply_matrices(GraphBuilder& builder, ValueId a, ValueId b) {
  // A vector is a row on the left and a column on the right, and its added axis is dropped again.
  const Shape left = builder.shape(a);
  const Shape right = builder.shape(b);
  if (left.size() == 1) a = builder.reshape(a, {1, left[0]});
  if (right.size() == 1) b = builder.reshape(b, {right[0], 1});
  const ValueId result = product(builder, a, b);
  const auto rank = static_cast<int>(builder.shape(result).size());
  std::vector<int> added;
  if (left.size() == 1) added.push_back(rank - 2);
  if (right.size() == 1) added.push_back(rank - 1);
  return squeeze(builder, result, added);
}

ValueId gemm_product(NodeReader& node, ValueId a, ValueId b) {
  GraphBuilder& builder = node.builder();
  const size_t rank = builder.shape(a).size();
  if ((rank != 2 && node.opset() < 29) || builder.shape(b).size() != 2) {
    refuse("A {} and B {} must be matrices; flatten them first", to_string(builder.shape(a)),
           to_string(builder.shape(b)));
  }
  if (node.integer("transA", 0) != 0 && rank > 1) a = swap_last_axes(builder, a);
  if (node.integer("transB", 0) != 0) b = swap_last_axes(builder, b);
  ValueId& weights = builder.graph().constant(a) != nullptr ? a : b;
  weights = scaled(builder, weights, node.real("alpha", 1));
  return multiply_matrices(builder, a, b);
}

std::span<const Operator> linear_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"Conv", conv<false>, Place::Array, "constant weights"},
      {"ConvTranspose", conv<true>, Place::Array, "constant weights"},
      {"Gemm", gemm, Place::Array, "A or B constant"},
      {"MatMul", matmul, Place::Array, "either operand constant"},
      {"com.microsoft.FusedConv", fused_conv, Place::Array, "as Conv"},
      {"com.microsoft.FusedGemm", fused_gemm, Place::Array, "as Gemm"},
  });
  return table;
}

}  // namespace systola::onnx_import
