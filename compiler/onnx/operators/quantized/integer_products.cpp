// Dynamic quantization, and the products of integers that follow it. Such a product is a real one whose result is
// rounded to int32; simplify later drops the roundings around it where it can.

#include <array>
#include <cmath>

#include "compiler/onnx/operators/quantized/parameters.h"

namespace systola::onnx_import {
namespace {

using enum op::BinaryFunction;

Operand dynamic_quantize(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId x = node.input(0);
  const auto extreme = [&](op::Reduction reduction, float least, float greatest) {
    const ValueId value = builder.reshape(reduce(builder, reduction, x, axes_from(0, node.rank(0))), {});
    return builder.unary(UnaryFunction::Clip, value, least, greatest);
  };
  const ValueId lowest = extreme(op::Reduction::Min, -INFINITY, 0);
  const ValueId range = builder.binary(Sub, extreme(op::Reduction::Max, 0, INFINITY), lowest);
  const ValueId one = builder.constant({}, {1});
  const ValueId empty = with_scalar(builder, Equal, range, 0);
  const ValueId scale = where(builder, empty, one, with_scalar(builder, Div, range, 255));
  const ValueId below = scaled(builder, lowest, -1);
  const ValueId zero = builder.add(op::Quantize{}, {below, scale, scalar(builder, 0, ElementType::Uint8)});
  node.set_output(1, scale);
  node.set_output(2, zero);
  return builder.add(op::Quantize{}, {x, scale, zero});
}

/// A list lies along `axis` of x. A parameter of more axes broadcasts as it is.
ValueId parameter(NodeReader& node, size_t index, ValueId x, int64_t axis) {
  return node.rank(index) > 1 ? node.input(index) : spread(node.builder(), node.input(index), x, axis);
}

/// An input less its zero point, if it has one, and times its scale, if that is given.
ValueId real_operand(NodeReader& node, size_t index, size_t zero, int64_t axis, std::optional<size_t> scale = {}) {
  GraphBuilder& builder = node.builder();
  const ValueId x = node.input(index);
  return builder.add(op::Dequantize{},
                     {x, scale ? parameter(node, *scale, x, axis) : builder.constant({}, {1}),
                      node.has_input(zero) ? parameter(node, zero, x, axis) : scalar(builder, 0, builder.element(x))});
}

ValueId as_int32(GraphBuilder& builder, ValueId sums) {
  return builder.add(op::Quantize{}, {sums, builder.constant({}, {1}), scalar(builder, 0, ElementType::Int32)});
}

Operand conv_integer(NodeReader& node) {
  return as_int32(node.builder(), convolve(node, {real_operand(node, 0, 2, 1), real_operand(node, 1, 3, 0)}));
}

Operand matmul_integer(NodeReader& node) {
  const ValueId a = real_operand(node, 0, 2, -2);
  return as_int32(node.builder(), multiply_matrices(node.builder(), a, real_operand(node, 1, 3, -1)));
}

ValueId biased_product(NodeReader& node, ValueId a, ValueId b, size_t bias) {
  const ValueId product = multiply_matrices(node.builder(), a, b);
  return node.has_input(bias) ? node.builder().binary(Add, product, node.input(bias)) : product;
}

// onnxruntime's fused forms. Those that quantize their input themselves read it unrounded.

Operand matmul_integer_to_float(NodeReader& node) {
  const ValueId a = real_operand(node, 0, 4, -2, 2);
  return biased_product(node, a, real_operand(node, 1, 5, -1, 3), 6);
}

Operand dynamic_matmul(NodeReader& node) {
  return biased_product(node, node.input(0), real_operand(node, 1, 3, -1, 2), 4);
}

/// Its weights are the transpose of an LSTM's, with a scale for each direction, or for each direction and column.
Operand dynamic_lstm(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  for (const size_t weights : {1, 2}) {
    const size_t scale = 6 + 2 * weights;
    const ValueId integers = move_axis(builder, node.input(weights), 1, 2);
    node.replace_input(weights, builder.add(op::Dequantize{}, {integers, align(builder, node.input(scale), 0, 3),
                                                               align(builder, node.input(scale + 1), 0, 3)}));
  }
  return convert_as(node, "LSTM");
}

}  // namespace

std::span<const Operator> integer_product_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"ConvInteger", conv_integer, Place::Array, "as Conv"},
      {"DynamicQuantizeLinear", dynamic_quantize, Place::Host, "removed before a product with constant weights"},
      {"MatMulInteger", matmul_integer, Place::Array, "as MatMul"},
      {"com.microsoft.DynamicQuantizeLSTM", dynamic_lstm, Place::Array, "as LSTM"},
      {"com.microsoft.DynamicQuantizeMatMul", dynamic_matmul, Place::Array, "as MatMul"},
      {"com.microsoft.MatMulIntegerToFloat", matmul_integer_to_float, Place::Array, "as MatMul"},
  });
  return table;
}

}  // namespace systola::onnx_import
