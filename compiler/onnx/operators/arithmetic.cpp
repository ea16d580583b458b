// Element-wise operators of several tensors, comparisons and casts.

#include <array>
#include <cmath>

#include "compiler/onnx/operators/compose.h"

namespace systola::onnx_import {
namespace {

/// Before opset 7 the second input broadcasts only where the node says so, from the axis that it names.
ValueId second_operand(NodeReader& node) {
  if (node.opset() >= 7) return node.input(1);
  const bool from_axis = node.flag("broadcast") && node.has("axis");
  node.accept({"axis"});
  return from_axis ? align(node.builder(), node.input(1), node.axis("axis", 0, node.rank(0)), node.rank(0))
                   : node.input(1);
}

template <BinaryFunction Function>
Operand binary(NodeReader& node) {
  const ValueId right = second_operand(node);
  return node.builder().binary(Function, node.input(0), right);
}

template <BinaryFunction Function>
Operand swapped(NodeReader& node) {
  const ValueId right = second_operand(node);
  return node.builder().binary(Function, right, node.input(0));
}

template <BinaryFunction Function>
Operand variadic(NodeReader& node) {
  ValueId result = node.input(0);
  for (size_t i = 1; i < node.input_count(); ++i) result = node.builder().binary(Function, result, node.input(i));
  return result;
}

Operand mean_of_inputs(NodeReader& node) {
  const ValueId sum = std::get<ValueId>(variadic<BinaryFunction::Add>(node));
  return with_scalar(node.builder(), BinaryFunction::Div, sum, static_cast<double>(node.input_count()));
}

/// Squares and multiplies, since float32 holds integers only up to 2^24. Exponents that are negative, fractional or too
/// large for any base but -1, 0 and 1 keep their `estimate`.
ValueId integer_power(GraphBuilder& builder, ValueId base, ValueId exponent, ValueId estimate) {
  using enum op::BinaryFunction;
  constexpr int64_t kLargestExponent = 63;
  const ValueId whole = builder.cast(exponent, ElementType::Int64);
  const ValueId bits = with_scalar(builder, BitAnd, whole, kLargestExponent);
  const Tensor* known = builder.graph().constant(bits);
  const int64_t largest = known != nullptr && known->size() > 0 ? std::ranges::max(known->integers) : kLargestExponent;
  ValueId result = scalar(builder, 1, builder.element(base));
  for (int64_t bit = 1; bit <= largest; bit *= 2) {
    const ValueId set = builder.cast(with_scalar(builder, BitAnd, bits, static_cast<double>(bit)), ElementType::Bool);
    result = where(builder, set, builder.binary(Mul, result, base), result);
    base = builder.binary(Mul, base, base);
  }
  return where(builder, builder.binary(Equal, as_real(builder, bits), exponent), result, estimate);
}

Operand power(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId base = node.input(0);
  const ValueId exponent = as_real(builder, second_operand(node));
  const ValueId real = builder.binary(BinaryFunction::Pow, as_real(builder, base), exponent);
  const ValueId result = builder.cast(real, builder.element(base));
  return is_floating(builder.element(base)) ? result : integer_power(builder, base, exponent, result);
}

Operand modulo(NodeReader& node) {
  const BinaryFunction function = node.flag("fmod") ? BinaryFunction::Fmod : BinaryFunction::Mod;
  return node.builder().binary(function, node.input(0), node.input(1));
}

ValueId negated(GraphBuilder& builder, ValueId condition) {
  return with_scalar(builder, BinaryFunction::Equal, condition, 0);
}

Operand exclusive_or(NodeReader& node) {
  return negated(node.builder(), std::get<ValueId>(binary<BinaryFunction::Equal>(node)));
}

Operand is_nan(NodeReader& node) {
  return negated(node.builder(), node.builder().binary(BinaryFunction::Equal, node.input(0), node.input(0)));
}

Operand is_infinite(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  // Nothing equals NaN.
  const auto detect = [&](std::string_view sign, double infinity) {
    return with_scalar(builder, BinaryFunction::Equal, node.input(0), node.flag(sign, true) ? infinity : NAN);
  };
  const ValueId negative = detect("detect_negative", -INFINITY);
  return builder.binary(BinaryFunction::Max, negative, detect("detect_positive", INFINITY));
}

Operand bit_shift(NodeReader& node) {
  const std::string_view direction = node.choice("direction", {"", "LEFT", "RIGHT"});
  if (direction.empty()) refuse("it needs the attribute 'direction'");
  return direction == "LEFT" ? binary<BinaryFunction::ShiftLeft>(node) : binary<BinaryFunction::ShiftRight>(node);
}

/// The result is wrapped to its type, so -1 is all ones in the unsigned types too.
Operand bitwise_not(NodeReader& node) { return with_scalar(node.builder(), BinaryFunction::BitXor, node.input(0), -1); }

Operand select(NodeReader& node) { return node.builder().add(op::Select{}, node.inputs()); }

ValueId cast_to(NodeReader& node, ElementType element) {
  node.accept({"saturate", "round_mode"});  // for 8-bit floats
  return node.builder().cast(node.input(0), element);
}

Operand cast(NodeReader& node) {
  constexpr int64_t kBfloat16 = 16;  // which weights of that type are widened from too
  const int64_t code = node.integer("to");
  return cast_to(node, code == kBfloat16 ? ElementType::Float32 : element_type_of(code));
}

Operand cast_like(NodeReader& node) { return cast_to(node, node.builder().element(node.input(1))); }

Operand affine(NodeReader& node) {
  const ValueId product = scaled(node.builder(), node.input(0), node.real("alpha", 1));
  return with_scalar(node.builder(), BinaryFunction::Add, product, node.real("beta", 0));
}

Operand image_scaler(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId product = scaled(builder, node.input(0), node.real("scale", 1));
  const auto* bias = node.attribute<std::vector<float>>("bias");
  if (bias == nullptr) return product;
  const ValueId offsets = builder.constant({std::ssize(*bias)}, *bias);
  return builder.binary(BinaryFunction::Add, product, align(builder, offsets, 1, node.rank(0)));
}

}  // namespace

std::span<const Operator> arithmetic_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"Add", binary<BinaryFunction::Add>, Place::Array},
      {"Affine", affine, Place::Array, "from early converters"},
      {"And", binary<BinaryFunction::Min>, Place::Host},
      {"BitShift", bit_shift, Place::Host},
      {"BitwiseAnd", binary<BinaryFunction::BitAnd>, Place::Host},
      {"BitwiseNot", bitwise_not, Place::Host},
      {"BitwiseOr", binary<BinaryFunction::BitOr>, Place::Host},
      {"BitwiseXor", binary<BinaryFunction::BitXor>, Place::Host},
      {"Cast", cast, Place::Host, "between floating types it is removed, and does not round"},
      {"CastLike", cast_like, Place::Host, "as Cast"},
      {"Div", binary<BinaryFunction::Div>, Place::Array, "by a constant; otherwise on the host"},
      {"Equal", binary<BinaryFunction::Equal>, Place::Host},
      {"Greater", swapped<BinaryFunction::Less>, Place::Host},
      {"GreaterOrEqual", swapped<BinaryFunction::LessOrEqual>, Place::Host},
      {"ImageScaler", image_scaler, Place::Array, "from early converters"},
      {"IsInf", is_infinite, Place::Host},
      {"IsNaN", is_nan, Place::Host},
      {"Less", binary<BinaryFunction::Less>, Place::Host},
      {"LessOrEqual", binary<BinaryFunction::LessOrEqual>, Place::Host},
      {"Max", variadic<BinaryFunction::Max>, Place::Array},
      {"Mean", mean_of_inputs, Place::Array},
      {"Min", variadic<BinaryFunction::Min>, Place::Array},
      {"Mod", modulo, Place::Host},
      {"Mul", binary<BinaryFunction::Mul>, Place::Array},
      {"Neg", [](NodeReader& node) -> Operand { return scaled(node.builder(), node.input(0), -1); }, Place::Array},
      {"Not", [](NodeReader& node) -> Operand { return negated(node.builder(), node.input(0)); }, Place::Host},
      {"Or", binary<BinaryFunction::Max>, Place::Host},
      {"Pow", power, Place::Host, "a square runs on the array between two layers, or with --host-ops false"},
      {"Sub", binary<BinaryFunction::Sub>, Place::Array},
      {"Sum", variadic<BinaryFunction::Add>, Place::Array},
      {"Where", select, Place::Host},
      {"Xor", exclusive_or, Place::Host},
  });
  return table;
}

}  // namespace systola::onnx_import
