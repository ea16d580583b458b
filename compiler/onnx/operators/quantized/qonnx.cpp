// QONNX, which Brevitas, QKeras and hls4ml write. Its quantizers take and give real numbers, of any number of bits.

#include <array>
#include <cmath>

#include "compiler/onnx/operators/quantized/parameters.h"
#include "support/text.h"

namespace systola::onnx_import {
namespace {

using enum op::BinaryFunction;

std::string read_rounding(NodeReader& node, const std::string& otherwise) {
  const auto* given = node.attribute<std::string>("rounding_mode");
  const std::string mode = given != nullptr ? to_lower(*given) : otherwise;
  return mode == "half_even" ? "round" : mode;
}

ValueId rounded(GraphBuilder& builder, ValueId x, const std::string& mode) {
  using enum op::UnaryFunction;
  if (mode == "round") return builder.unary(Round, x);
  if (mode == "floor") return builder.unary(Floor, x);
  if (mode == "ceil") return builder.unary(Ceil, x);
  if (mode != "up" && mode != "down" && mode != "half_up" && mode != "half_down") {
    refuse("'rounding_mode' is '{}', but must be one of: ROUND, HALF_EVEN, FLOOR, CEIL, UP, DOWN, HALF_UP, HALF_DOWN",
           printable(mode));
  }
  // These treat both signs alike: up is away from zero.
  const double nudge = mode == "half_up" ? 0.5 : mode == "half_down" ? -0.5 : 0;
  const ValueId magnitude = with_scalar(builder, Add, builder.unary(Abs, x), nudge);
  const ValueId whole = builder.unary(mode == "up" || mode == "half_down" ? Ceil : Floor, magnitude);
  return builder.binary(Mul, whole, builder.unary(Sign, x));
}

/// The integers that a number of bits holds.
struct Width {
  int64_t bits = 0;
  bool is_signed = true;
  int64_t least = 0;
  int64_t greatest = 0;
};

Width read_width(NodeReader& node, size_t input) {
  const double bits = node.constant_scalar(input, "bitwidth");
  if (!(bits >= 1 && bits <= 62) || bits != std::floor(bits))
    refuse("its bit width is {}, but must be a whole number from 1 to 62", bits);
  const int64_t count = int64_t{1} << static_cast<int>(bits);
  const int64_t spare = node.flag("narrow") ? 1 : 0;
  if (node.flag("signed", true)) return {static_cast<int64_t>(bits), true, spare - count / 2, count / 2 - 1};
  return {static_cast<int64_t>(bits), false, 0, count - 1 - spare};
}

ValueId clipped(GraphBuilder& builder, ValueId x, const Width& width) {
  return builder.unary(UnaryFunction::Clip, x, static_cast<float>(width.least), static_cast<float>(width.greatest));
}

/// `magnitude` where x is zero or more, and its negative elsewhere.
ValueId bipolar(GraphBuilder& builder, ValueId x, ValueId magnitude) {
  const ValueId negative = with_scalar(builder, Less, x, 0);
  return where(builder, negative, scaled(builder, magnitude, -1), magnitude);
}

/// A scale or a zero point. Exporters give a single number any rank.
ValueId parameter(NodeReader& node, size_t input) {
  const ValueId value = as_real(node.builder(), node.input(input));
  return element_count(node.shape(input)) == 1 ? node.builder().reshape(value, {}) : value;
}

/// The first input, counted in steps of its scale from its zero point.
ValueId in_steps(NodeReader& node) {
  const ValueId steps = node.builder().binary(Div, node.input(0), parameter(node, 1));
  return node.builder().binary(Add, steps, parameter(node, 2));
}

ValueId from_steps(GraphBuilder& builder, ValueId steps, ValueId scale, ValueId zero) {
  return builder.binary(Mul, builder.binary(Sub, steps, zero), scale);
}

/// The type in which a Quantize does what this quantizer does, if there is one. A Quantize rounds before it adds the
/// zero point, so an odd one sends ties the other way, which shows only where the steps are coarse.
std::optional<ElementType> integer_type(const Width& width, const Tensor* zero) {
  using enum ElementType;
  const auto suits = [&](float value) {
    return std::fmod(value, width.bits < 8 ? 2 : 1) == 0 && value >= static_cast<double>(width.least) &&
           value <= static_cast<double>(width.greatest);
  };
  if (zero == nullptr || width.bits > 32 || !std::ranges::all_of(zero->floats, suits)) return std::nullopt;
  if (width.bits <= 8) return width.is_signed ? Int8 : Uint8;
  if (width.bits <= 16) return width.is_signed ? Int16 : Uint16;
  return width.is_signed ? Int32 : Uint32;
}

/// Where it can, an activation's quantizer becomes the same nodes as in a QDQ model.
Operand quant(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId scale = parameter(node, 1);
  const ValueId zero = parameter(node, 2);
  const Width width = read_width(node, 3);
  const std::string mode = read_rounding(node, "round");
  if (width.bits == 1 && width.is_signed) {
    const ValueId steps = in_steps(node);
    return from_steps(builder, bipolar(builder, steps, builder.constant({}, {1})), scale, zero);
  }
  const std::optional<ElementType> element = integer_type(width, builder.graph().constant(zero));
  if (!element || mode != "round" || is_constant(builder, node.input(0))) {
    return from_steps(builder, rounded(builder, clipped(builder, in_steps(node), width), mode), scale, zero);
  }
  const ValueId offset = builder.cast(zero, *element);
  const ValueId integers = builder.add(op::Quantize{}, {node.input(0), scale, offset});
  return builder.add(op::Dequantize{}, {narrow(builder, integers, width.least, width.greatest), scale, offset});
}

Operand bipolar_quant(NodeReader& node) { return bipolar(node.builder(), node.input(0), parameter(node, 1)); }

/// Drops the low bits of a quantized number. The first version is given two bit widths; the second, which has one more
/// input, is given the result's scale, and clips.
Operand truncate(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId integers = builder.unary(UnaryFunction::Round, in_steps(node));
  const std::string mode = read_rounding(node, "floor");
  const ValueId scale = parameter(node, 1);
  const ValueId zero = parameter(node, 2);
  const ValueId input_bits = parameter(node, 3);
  const ValueId two = builder.constant({}, {2});
  if (!node.has_input(5)) {
    const ValueId divisor = builder.binary(Pow, two, builder.binary(Sub, input_bits, parameter(node, 4)));
    return from_steps(builder, rounded(builder, builder.binary(Div, integers, divisor), mode), scale, zero);
  }
  const ValueId output_scale = parameter(node, 4);
  const ValueId logarithm = builder.unary(UnaryFunction::Log, builder.binary(Div, output_scale, scale));
  const ValueId dropped = builder.unary(UnaryFunction::Round, with_scalar(builder, Div, logarithm, std::log(2)));
  const ValueId divisor = builder.binary(Pow, two, dropped);
  const ValueId steps =
      rounded(builder, clipped(builder, builder.binary(Div, integers, divisor), read_width(node, 5)), mode);
  return from_steps(builder, steps, output_scale, builder.binary(Div, zero, divisor));
}

/// Counts the thresholds of its channel that an element reaches.
Operand multi_threshold(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  node.accept({"out_dtype"});  // describes the result
  const auto* layout = node.attribute<std::string>("data_layout");
  const int rank = node.rank(0);
  const int channels = layout != nullptr && layout->ends_with('C') ? -1 : 1;
  const ValueId x = unsqueeze(builder, move_axis(builder, node.input(0), channels, -1), rank);
  const ValueId reached = as_real(builder, builder.binary(LessOrEqual, node.input(1), x));
  const ValueId count = squeeze(builder, reduce(builder, op::Reduction::Sum, reached, {rank}), {rank});
  const ValueId result = scaled(builder, move_axis(builder, count, -1, channels), node.real("out_scale", 1));
  return with_scalar(builder, Add, result, node.real("out_bias", 0));
}

/// The ordinary operator between two transpositions. The first `moved` inputs have their channels last.
ValueId channels_last(NodeReader& node, std::string_view type, size_t moved) {
  for (size_t i = 0; i < moved; ++i) node.replace_input(i, move_axis(node.builder(), node.input(i), -1, 1));
  return move_axis(node.builder(), convert_as(node, type), 1, -1);
}

Operand batch_normalization(NodeReader& node) { return channels_last(node, "BatchNormalization", 1); }
Operand conv(NodeReader& node) { return channels_last(node, "Conv", 2); }

Operand max_pool(NodeReader& node) {
  if (node.is_wanted(1)) refuse("QONNX does not define its indices; export the model without them");
  return channels_last(node, "MaxPool", 1);
}

}  // namespace

std::span<const Operator> qonnx_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"qonnx.custom_op.channels_last.BatchNormalization", batch_normalization, Place::Array},
      {"qonnx.custom_op.channels_last.Conv", conv, Place::Array},
      {"qonnx.custom_op.channels_last.MaxPool", max_pool, Place::Array},
      {"qonnx.custom_op.general.BipolarQuant", bipolar_quant, Place::Host},
      {"qonnx.custom_op.general.IntQuant", quant, Place::Host, "as Quant"},
      {"qonnx.custom_op.general.MaxPoolNHWC", max_pool, Place::Array},
      {"qonnx.custom_op.general.MultiThreshold", multi_threshold, Place::Host},
      {"qonnx.custom_op.general.Quant", quant, Place::Host, "with ROUND, a Clip on the array from 7 bits up"},
      {"qonnx.custom_op.general.Trunc", truncate, Place::Host},
  });
  return table;
}

}  // namespace systola::onnx_import
