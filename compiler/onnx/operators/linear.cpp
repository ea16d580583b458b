// Convolutions and matrix products.

#include <array>
#include <cmath>

#include "compiler/onnx/operators/compose.h"
#include "compiler/onnx/operators/sliding.h"

namespace systola::onnx_import {
namespace {

void append_axis(op::Conv& conv, const SlidingAxis& axis) {
  conv.strides.push_back(axis.stride);
  conv.dilations.push_back(axis.dilation);
  conv.pads_before.push_back(axis.pad_before);
}

ValueId convolution(NodeReader& node, std::vector<ValueId> inputs, bool transposed) {
  GraphBuilder& builder = node.builder();
  const Shape weights = builder.shape(inputs[1]);
  const Shape kernel(weights.end() - static_cast<int64_t>(spatial_rank(weights)), weights.end());
  if (const auto stated = node.integers("kernel_shape"); stated && *stated != kernel) {
    refuse("'kernel_shape' is {}, but the weights are {}", to_string(*stated), to_string(weights));
  }
  op::Conv conv{transposed, node.count("group", 1), {}, {}, {}};
  Shape pads_after;
  for (const SlidingAxis& axis : read_sliding(node, builder.shape(inputs[0]), kernel, transposed)) {
    append_axis(conv, axis);
    pads_after.push_back(axis.pad_after);
  }
  const ValueId whole = builder.conv(conv, inputs, pads_after);
  if (inputs.size() < 3 || is_constant(builder, inputs[2])) return whole;
  // The array can still make the product where only the bias is computed.
  const ValueId product = builder.conv(std::move(conv), {inputs[0], inputs[1]}, pads_after);
  return builder.binary(BinaryFunction::Add, product, align(builder, inputs[2], 1, rank_of(builder, product)));
}

template <bool Transposed>
Operand conv(NodeReader& node) {
  std::vector<ValueId> inputs = {node.input(0), node.input(1)};
  if (node.has_input(2)) inputs.push_back(node.input(2));
  return convolution(node, inputs, Transposed);
}

ValueId swap_last_axes(GraphBuilder& builder, ValueId x) { return move_axis(builder, x, -1, -2); }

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

std::string_view read_activation(NodeReader& node) {
  return node.choice("activation", {"", "Clip", "Elu", "HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Selu",
                                    "Sigmoid", "Softplus", "Softsign", "Tanh", "ThresholdedRelu"});
}

/// The attributes of the activation's ONNX operator, in the order in which a fused node lists their values.
std::vector<std::string> activation_parameters(NodeReader& node) {
  const std::string_view type = read_activation(node);
  if (type == "Clip") return {"min", "max"};
  if (type == "HardSigmoid") return {"alpha", "beta"};
  if (type == "Selu") return {"alpha", "gamma"};
  if (type == "Elu" || type == "LeakyRelu" || type == "ThresholdedRelu") return {"alpha"};
  return {};
}

/// onnxruntime's optimiser appends an activation to a product, which has the attributes of its ONNX operator.
Operand activate(NodeReader& node, ValueId x, const Attributes& attributes) {
  const std::string_view type = read_activation(node);
  if (type.empty()) return x;
  NodeReader activation(node.builder(), node.opset(), {x}, attributes);
  return find_operator(type)->run(activation, {true})[0];
}

Operand fused_conv(NodeReader& node) {
  ValueId x = std::get<ValueId>(conv<false>(node));
  if (node.has_input(3)) x = node.builder().binary(BinaryFunction::Add, x, node.input(3));
  const std::vector<std::string> names = activation_parameters(node);
  const std::vector<float> parameters = node.reals("activation_params", SIZE_MAX);
  Attributes attributes;
  for (size_t i = 0; i < std::min(names.size(), parameters.size()); ++i) attributes[names[i]] = parameters[i];
  return activate(node, x, attributes);
}

Operand fused_gemm(NodeReader& node) {
  Attributes attributes;
  for (const std::string& name : activation_parameters(node)) {
    const std::string own = name == "min" ? "alpha" : name == "max" ? "beta" : name;
    if (node.has("activation_" + own)) attributes[name] = node.real("activation_" + own);
  }
  node.accept({"activation_alpha", "activation_beta", "activation_gamma"});
  return activate(node, std::get<ValueId>(gemm(node)), attributes);
}

/// onnxruntime's optimiser moves transpositions and a factor into a MatMul.
Operand fused_matmul(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const auto operand = [&](size_t index, std::string_view batch_moves, std::string_view transposed) {
    const ValueId x = node.flag(batch_moves) ? move_axis(builder, node.input(index), 0, -2) : node.input(index);
    return node.flag(transposed) && node.rank(index) > 1 ? swap_last_axes(builder, x) : x;
  };
  ValueId a = operand(0, "transBatchA", "transA");
  ValueId b = operand(1, "transBatchB", "transB");
  ValueId& weighed = is_constant(builder, b) ? b : a;
  weighed = scaled(builder, weighed, node.real("alpha", 1));
  return multiply_matrices(builder, a, b);
}

/// Adds blocks into a picture, as a transposed convolution does whose kernels each hold a single 1.
Operand columns_to_image(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Shape columns = node.shape(0);
  const Shape block = node.constant_integers(2, "block_shape");
  Shape image = node.constant_integers(1, "image_shape");
  check_shape(block);
  check_shape(image);
  const int64_t taps = element_count(block);
  if (columns.size() != 3 || taps == 0 || columns[1] % taps != 0) {
    refuse("its input {} does not hold columns of blocks {}", to_string(columns), to_string(block));
  }
  image.insert(image.begin(), {columns[0], columns[1] / taps});
  op::Conv conv{true, image[1], {}, {}, {}};
  Shape blocks = {columns[0], columns[1]};
  Shape pads_after;
  for (const SlidingAxis& axis : read_sliding(node, image, block, false)) {
    const int64_t room = axis.size + axis.pad_before + axis.pad_after - axis.span();
    if (room < 0) refuse("a block spans {}, more than an axis of size {} with its padding", axis.span(), axis.size);
    blocks.push_back(room / axis.stride + 1);
    append_axis(conv, axis);
    pads_after.push_back(axis.pad_after - room % axis.stride);
  }
  const ValueId ones = builder.binary(BinaryFunction::Equal, positions(builder, taps, 0, 2), positions(builder, taps));
  Shape weights = block;
  weights.insert(weights.begin(), {columns[1], 1});
  const ValueId kernels = builder.reshape(expand(builder, as_real(builder, ones), {image[1], 1, 1}), weights);
  return builder.conv(std::move(conv), {builder.reshape(node.input(0), blocks), kernels}, pads_after);
}

/// Gaussian elimination. Each round takes out the first column, and the row that holds its largest element.
Operand determinant(NodeReader& node) {
  using enum op::BinaryFunction;
  GraphBuilder& builder = node.builder();
  const Shape shape = node.shape(0);
  if (shape.size() < 2 || shape.back() != shape[shape.size() - 2]) refuse("{} is not square", to_string(shape));
  const Shape batch(shape.begin(), shape.end() - 2);
  ValueId rows = builder.reshape(node.input(0), {element_count(batch), shape.back(), shape.back()});
  const ValueId one = scalar(builder, 1, builder.element(rows));
  ValueId result = expand(builder, one, {element_count(batch), 1, 1});
  for (int64_t left = shape.back() - 1; left >= 0; --left) {
    const ValueId best =
        builder.add(op::TopIndices{1}, {builder.unary(UnaryFunction::Abs, slice(builder, rows, 2, 0, 1))});
    const ValueId row = builder.add(op::Lookup{1}, {rows, best});
    const ValueId pivot = slice(builder, row, 2, 0, 1);
    const ValueId odd = builder.cast(with_scalar(builder, BitAnd, best, 1), ElementType::Bool);
    result = builder.binary(Mul, result, where(builder, odd, scaled(builder, pivot, -1), pivot));
    const ValueId index = positions(builder, left, 1, 3);
    const ValueId skipping =
        where(builder, builder.binary(Less, index, best), index, with_scalar(builder, Add, index, 1));
    const ValueId others = builder.add(op::Lookup{1}, {rows, skipping});
    const ValueId divisor = where(builder, with_scalar(builder, Equal, pivot, 0), one, pivot);
    const ValueId factors = builder.binary(Div, slice(builder, others, 2, 0, 1), divisor);
    rows = slice(builder, builder.binary(Sub, others, builder.binary(Mul, factors, row)), 2, 1, left);
  }
  return builder.reshape(result, batch);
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
      {"Col2Im", columns_to_image, Place::Array},
      {"Conv", conv<false>, Place::Array, "with computed weights, on the host"},
      {"ConvTranspose", conv<true>, Place::Array, "with computed weights, on the host"},
      {"Det", determinant, Place::Host},
      {"Gemm", gemm, Place::Array, "as MatMul"},
      {"MatMul", matmul, Place::Array, "with neither operand constant, on the host"},
      {"com.microsoft.FusedConv", fused_conv, Place::Array, "as Conv"},
      {"com.microsoft.FusedGemm", fused_gemm, Place::Array, "as Gemm"},
      {"com.microsoft.FusedMatMul", fused_matmul, Place::Array, "as MatMul"},
  });
  return table;
}

}  // namespace systola::onnx_import
