// Functions of one element.

#include <array>
#include <cmath>

#include "compiler/onnx/operators/compose.h"

namespace systola::onnx_import {
namespace {

template <UnaryFunction Function>
Operand unary(NodeReader& node) {
  return node.builder().unary(Function, node.input(0));
}

/// Where a bound is not a constant, or x holds integers, Clip is a Max and then a Min.
Operand clip(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  ValueId x = node.input(0);
  std::array bounds = {node.real("min", -INFINITY), node.real("max", INFINITY)};
  bool fixed = is_floating(builder.element(x));
  for (const size_t i : {1, 2}) fixed &= !node.has_input(i) || builder.graph().constant(node.input(i)) != nullptr;
  if (!fixed && !node.has("min") && !node.has("max")) {
    if (node.has_input(1)) x = builder.binary(BinaryFunction::Max, x, builder.reshape(node.input(1), {}));
    if (node.has_input(2)) x = builder.binary(BinaryFunction::Min, x, builder.reshape(node.input(2), {}));
    return x;
  }
  if (node.has_input(1)) bounds[0] = static_cast<float>(node.constant_scalar(1, "min"));
  if (node.has_input(2)) bounds[1] = static_cast<float>(node.constant_scalar(2, "max"));
  if (std::isnan(bounds[0]) || std::isnan(bounds[1])) refuse("a bound is NaN");
  // Exporters write a missing bound as the largest float.
  for (float& bound : bounds) bound = std::abs(bound) >= 3.4e38F ? std::copysign(INFINITY, bound) : bound;
  return builder.unary(UnaryFunction::Clip, x, std::min(bounds[0], bounds[1]), bounds[1]);
}

Operand relu(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId x = node.input(0);
  return is_floating(builder.element(x)) ? builder.relu(x) : with_scalar(builder, BinaryFunction::Max, x, 0);
}

Operand leaky_relu(NodeReader& node) {
  return node.builder().unary(UnaryFunction::LeakyRelu, node.input(0), node.real("alpha", 0.01F));
}

Operand prelu(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  // Before opset 7 a list of slopes is for the channels.
  const bool by_channel = node.opset() < 7 && node.rank(1) == 1;
  const ValueId slope = by_channel ? align(builder, node.input(1), 1, node.rank(0)) : node.input(1);
  return builder.binary(BinaryFunction::PRelu, node.input(0), slope);
}

Operand hard_sigmoid(NodeReader& node) {
  const float alpha = node.real("alpha", 0.2F);
  return node.builder().unary(UnaryFunction::HardSigmoid, node.input(0), alpha, node.real("beta", 0.5F));
}

Operand elu(NodeReader& node) {
  return node.builder().unary(UnaryFunction::Elu, node.input(0), node.real("alpha", 1), 1);
}

Operand selu(NodeReader& node) {
  const float alpha = node.real("alpha", 1.67326319F);
  return node.builder().unary(UnaryFunction::Elu, node.input(0), alpha, node.real("gamma", 1.05070102F));
}

Operand celu(NodeReader& node) {
  const float alpha = node.real("alpha", 1);
  if (alpha <= 0) refuse("'alpha' is {}, but must be positive", alpha);
  return node.builder().unary(UnaryFunction::Elu, scaled(node.builder(), node.input(0), 1 / alpha), 1, alpha);
}

Operand gelu(NodeReader& node) {
  const bool exact = node.choice("approximate", {"none", "tanh"}) == "none";
  return node.builder().unary(exact ? UnaryFunction::Gelu : UnaryFunction::GeluTanh, node.input(0));
}

/// onnxruntime's fused forms add a bias first.
template <UnaryFunction Function>
Operand biased(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId x = node.input(0);
  return builder.unary(Function, node.has_input(1) ? builder.binary(BinaryFunction::Add, x, node.input(1)) : x);
}

ValueId swish(NodeReader& node, float default_alpha) {
  GraphBuilder& builder = node.builder();
  const ValueId x = node.input(0);
  const ValueId gate = builder.unary(UnaryFunction::Sigmoid, scaled(builder, x, node.real("alpha", default_alpha)));
  return builder.binary(BinaryFunction::Mul, x, gate);
}

Operand swish_gate(NodeReader& node) {
  return node.builder().binary(BinaryFunction::Mul, swish(node, 1), node.input(1));
}

Operand gelu_gate(NodeReader& node) {
  return node.builder().binary(BinaryFunction::Mul, std::get<ValueId>(gelu(node)), node.input(1));
}

Operand softsign(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId x = node.input(0);
  const ValueId divisor = with_scalar(builder, BinaryFunction::Add, builder.unary(UnaryFunction::Abs, x), 1);
  return builder.binary(BinaryFunction::Div, x, divisor);
}

Operand thresholded_relu(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId x = node.input(0);
  const ValueId above =
      builder.binary(BinaryFunction::Less, scalar(builder, node.real("alpha", 1), builder.element(x)), x);
  return where(builder, above, x, scalar(builder, 0, builder.element(x)));
}

Operand shrink(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId x = as_real(builder, node.input(0));
  const ValueId bias = scaled(builder, builder.unary(UnaryFunction::Sign, x), node.real("bias", 0));
  const ValueId small =
      with_scalar(builder, BinaryFunction::LessOrEqual, builder.unary(UnaryFunction::Abs, x), node.real("lambd", 0.5F));
  const ValueId result = where(builder, small, builder.constant({}, {0}), builder.binary(BinaryFunction::Sub, x, bias));
  return builder.cast(result, builder.element(node.input(0)));
}

Operand dropout(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const bool training =
      node.opset() < 7 ? !node.flag("is_test") : node.has_input(2) && node.constant_scalar(2, "training_mode") != 0;
  const bool drops = training && (!node.has_input(1) || node.constant_scalar(1, "ratio") != 0);
  if (drops) refuse("it is in training mode; export the model in evaluation mode");
  node.accept({"ratio", "seed"});
  if (node.has_input(1)) node.input(1);  // the ratio
  // Earlier opsets leave open what the mask holds outside training.
  if (node.output_count() > 1 && node.opset() >= 12) {
    node.set_output(1, expand(builder, scalar(builder, 1, ElementType::Bool), node.shape(0)));
  }
  return node.input(0);
}

}  // namespace

std::span<const Operator> activation_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"Abs", unary<UnaryFunction::Abs>, Place::Array},
      {"Acos", unary<UnaryFunction::Acos>, Place::Host},
      {"Acosh", unary<UnaryFunction::Acosh>, Place::Host},
      {"Asin", unary<UnaryFunction::Asin>, Place::Host},
      {"Asinh", unary<UnaryFunction::Asinh>, Place::Host},
      {"Atan", unary<UnaryFunction::Atan>, Place::Host},
      {"Atanh", unary<UnaryFunction::Atanh>, Place::Host},
      {"Ceil", unary<UnaryFunction::Ceil>, Place::Host},
      {"Celu", celu, Place::Array, "positive `alpha`"},
      {"Clip", clip, Place::Array},
      {"Cos", unary<UnaryFunction::Cos>, Place::Host},
      {"Cosh", unary<UnaryFunction::Cosh>, Place::Host},
      {"Dropout", dropout, Place::Compiler, "not in training mode"},
      {"Elu", elu, Place::Array},
      {"Erf", unary<UnaryFunction::Erf>, Place::Host, "on the array as part of a GELU"},
      {"Exp", unary<UnaryFunction::Exp>, Place::Host},
      {"Expm1", unary<UnaryFunction::Expm1>, Place::Host},
      {"Floor", unary<UnaryFunction::Floor>, Place::Host},
      {"GeGLU", gelu_gate, Place::Array},
      {"Gelu", gelu, Place::Array},
      {"HardSigmoid", hard_sigmoid, Place::Array},
      {"HardSwish", unary<UnaryFunction::HardSwish>, Place::Array},
      {"LeakyRelu", leaky_relu, Place::Array},
      {"Log", unary<UnaryFunction::Log>, Place::Host},
      {"Log1p", unary<UnaryFunction::Log1p>, Place::Host},
      {"Mish", unary<UnaryFunction::Mish>, Place::Array},
      {"PRelu", prelu, Place::Array},
      {"Reciprocal", unary<UnaryFunction::Reciprocal>, Place::Host},
      {"Relu", relu, Place::Array},
      {"Round", unary<UnaryFunction::Round>, Place::Host},
      {"Selu", selu, Place::Array},
      {"Shrink", shrink, Place::Host},
      {"Sigmoid", unary<UnaryFunction::Sigmoid>, Place::Array},
      {"Sign", unary<UnaryFunction::Sign>, Place::Host},
      {"Sin", unary<UnaryFunction::Sin>, Place::Host},
      {"Sinh", unary<UnaryFunction::Sinh>, Place::Host},
      {"Softplus", unary<UnaryFunction::Softplus>, Place::Array},
      {"Softsign", softsign, Place::Host},
      {"Sqrt", unary<UnaryFunction::Sqrt>, Place::Host},
      {"SwiGLU", swish_gate, Place::Array},
      {"Swish", [](NodeReader& node) -> Operand { return swish(node, 1); }, Place::Array},
      {"Tan", unary<UnaryFunction::Tan>, Place::Host},
      {"Tanh", unary<UnaryFunction::Tanh>, Place::Array},
      {"ThresholdedRelu", thresholded_relu, Place::Host},
      {"com.microsoft.BiasGelu", biased<UnaryFunction::Gelu>, Place::Array},
      {"com.microsoft.FastGelu", biased<UnaryFunction::GeluTanh>, Place::Array},
      {"com.microsoft.Gelu", unary<UnaryFunction::Gelu>, Place::Array},
      {"com.microsoft.QuickGelu", [](NodeReader& node) -> Operand { return swish(node, 1.702F); }, Place::Array},
  });
  return table;
}

}  // namespace systola::onnx_import
