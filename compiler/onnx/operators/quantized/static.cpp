// Statically quantized models. Each integer operator is its float form between a Dequantize and a Quantize, and
// simplify later turns each Quantize that meets a Dequantize into a Clip, unless its steps are coarse.

#include <array>

#include "compiler/onnx/operators/quantized/parameters.h"
#include "compiler/onnx/weights.h"

namespace systola::onnx_import {
namespace {

/// The inputs of a Quantize or Dequantize of x, whose scale is the node's input `index` and whose zero point the next.
std::vector<ValueId> with_parameters(NodeReader& node, ValueId x, size_t index, ElementType integers, int64_t axis,
                                     int64_t block = 0) {
  GraphBuilder& builder = node.builder();
  const ValueId zero = node.has_input(index + 1) ? node.input(index + 1) : scalar(builder, 0, integers);
  const ValueId widened = builder.cast(zero, in_whole_bytes(builder.element(zero)));
  return {x, spread(builder, node.input(index), x, axis, block), spread(builder, widened, x, axis, block)};
}

Operand quantize_linear(NodeReader& node) {
  node.accept({"saturate", "precision"});  // for 8-bit floats; the division is in float32
  const int64_t code = node.integer("output_dtype", 0);
  GraphBuilder& builder = node.builder();
  const ElementType stated = code == 0 ? ElementType::Uint8 : stored_element_type_of(code);
  const ElementType element = node.has_input(2) ? builder.element(node.input(2)) : stated;
  if (code != 0 && element != stated) refuse("'output_dtype' is not the zero point's type");
  const ValueId result = builder.add(
      op::Quantize{},
      with_parameters(node, node.input(0), 1, element, node.integer("axis", 1), node.integer("block_size", 0)));
  const auto [least, greatest] = integer_range(element);
  return narrow(builder, result, least, greatest);
}

Operand dequantize_linear(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId x = builder.cast(node.input(0), in_whole_bytes(builder.element(node.input(0))));
  const ValueId result = builder.add(
      op::Dequantize{},
      with_parameters(node, x, 1, builder.element(x), node.integer("axis", 1), node.integer("block_size", 0)));
  const int64_t code = node.integer("output_dtype", 0);
  return code == 0 ? result : builder.cast(result, element_type_of(code));
}

/// The real values of input `index`, which its scale and zero point follow.
ValueId real_input(NodeReader& node, size_t index, int64_t axis = 1) {
  const ValueId x = node.input(index);
  return node.builder().add(op::Dequantize{}, with_parameters(node, x, index + 1, node.builder().element(x), axis));
}

/// Without a zero point, the result has the type of input `like`.
ValueId quantized(NodeReader& node, ValueId real, size_t scale, size_t like = 0) {
  const ElementType element = node.builder().element(node.input(like));
  return node.builder().add(op::Quantize{}, with_parameters(node, real, scale, element, 1));
}

/// A bias counts in steps of the input's scale times the weights'.
ValueId real_bias(NodeReader& node, size_t index) {
  GraphBuilder& builder = node.builder();
  const ValueId step = builder.binary(BinaryFunction::Mul, node.input(1), node.input(4));
  return builder.binary(BinaryFunction::Mul, builder.cast(node.input(index), ElementType::Float32), step);
}

Operand conv(NodeReader& node) {
  std::vector<ValueId> inputs = {real_input(node, 0), real_input(node, 3, 0)};
  if (node.has_input(8)) inputs.push_back(real_bias(node, 8));
  return quantized(node, convolve(node, inputs), 6);
}

Operand matmul(NodeReader& node) {
  const ValueId a = real_input(node, 0, -2);
  return quantized(node, multiply_matrices(node.builder(), a, real_input(node, 3, -1)), 6);
}

Operand gemm(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId a = real_input(node, 0);
  ValueId result = gemm_product(node, a, real_input(node, 3, node.integer("transB", 0) != 0 ? 0 : 1));
  if (node.has_input(6)) {
    result = builder.binary(BinaryFunction::Add, result, scaled(builder, real_bias(node, 6), node.real("alpha", 1)));
  }
  return node.has_input(7) ? quantized(node, result, 7) : result;
}

template <BinaryFunction Function>
Operand binary(NodeReader& node) {
  const ValueId a = real_input(node, 0);
  return quantized(node, node.builder().binary(Function, a, real_input(node, 3)), 6);
}

Operand sigmoid(NodeReader& node) {
  return quantized(node, node.builder().unary(UnaryFunction::Sigmoid, real_input(node, 0)), 3);
}

Operand leaky_relu(NodeReader& node) {
  return quantized(node, node.builder().unary(UnaryFunction::LeakyRelu, real_input(node, 0), node.real("alpha", 0.01F)),
                   3);
}

template <bool Global>
Operand pool(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const int channels = node.flag("channels_last") ? -1 : 1;
  const ValueId x = move_axis(builder, real_input(node, 0), channels, 1);
  const ValueId pooled = Global ? mean(builder, x, axes_from(2, node.rank(0))) : average_pool(node, x);
  return quantized(node, move_axis(builder, pooled, 1, channels), 3);
}

/// Its default axis is the last, whichever opset's Softmax it stands for.
Operand quantized_softmax(NodeReader& node) {
  const int64_t opset = node.integer("opset");
  return quantized(node, softmax(node, real_input(node, 0), node.has("axis") ? opset : 13, false), 3);
}

Operand select(NodeReader& node) {
  const ValueId yes = real_input(node, 1);
  return quantized(node, where(node.builder(), node.input(0), yes, real_input(node, 4)), 7, 1);
}

Operand concat(NodeReader& node) {
  const int axis = node.axis("axis", {}, node.rank(2));
  std::vector<ValueId> parts;
  for (size_t index = 2; index < node.input_count(); index += 3) parts.push_back(real_input(node, index));
  return quantized(node, node.builder().add(op::Concat{axis}, parts), 0, 2);
}

}  // namespace

std::span<const Operator> static_quantization_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"DequantizeLinear", dequantize_linear, Place::Host, "folded into weights, or paired with a QuantizeLinear"},
      {"QLinearConv", conv, Place::Array, "as Conv"},
      {"QLinearMatMul", matmul, Place::Array, "as MatMul"},
      {"QuantizeLinear", quantize_linear, Place::Host, "with its DequantizeLinear, a Clip on the array from 7 bits up"},
      {"com.microsoft.DequantizeLinear", dequantize_linear, Place::Host, "as DequantizeLinear"},
      {"com.microsoft.QGemm", gemm, Place::Array},
      {"com.microsoft.QLinearAdd", binary<BinaryFunction::Add>, Place::Array},
      {"com.microsoft.QLinearAveragePool", pool<false>, Place::Array},
      {"com.microsoft.QLinearConcat", concat, Place::Array},
      {"com.microsoft.QLinearGlobalAveragePool", pool<true>, Place::Array},
      {"com.microsoft.QLinearLeakyRelu", leaky_relu, Place::Array},
      {"com.microsoft.QLinearMul", binary<BinaryFunction::Mul>, Place::Array},
      {"com.microsoft.QLinearSigmoid", sigmoid, Place::Array},
      {"com.microsoft.QLinearSoftmax", quantized_softmax, Place::Host},
      {"com.microsoft.QLinearWhere", select, Place::Host},
      {"com.microsoft.QuantizeLinear", quantize_linear, Place::Host, "as QuantizeLinear"},
  });
  return table;
}

}  // namespace systola::onnx_import
