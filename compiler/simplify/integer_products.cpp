#include "compiler/simplify/rules.h"

namespace systola {
namespace {

using enum op::BinaryFunction;

/// The real sums of an integer product, which the importer rounds to int32.
std::optional<ValueId> find_sums(const Rewriter& rewriter, ValueId id) {
  const bool rounds = rewriter.produced_by<op::Quantize>(id) != nullptr &&
                      rewriter.graph().values[id].type.element == ElementType::Int32 &&
                      rewriter.uniform_value(rewriter.operand(id, 1)) == 1 &&
                      rewriter.uniform_value(rewriter.operand(id, 2)) == 0;
  return rounds ? std::optional(rewriter.operand(id)) : std::nullopt;
}

/// A Quantize whose scale is computed to cover its input, so that it never clips.
struct DynamicQuantizer {
  ValueId real = 0;
  ValueId scale = 0;
};

/// Given the inputs of a Dequantize that takes off that quantizer's own zero point.
std::optional<DynamicQuantizer> find_dynamic_quantizer(Rewriter& rewriter, const std::vector<ValueId>& inputs) {
  const Node* node = rewriter.builder().producer(inputs[0]);
  if (node == nullptr || !std::holds_alternative<op::Quantize>(node->operation) ||
      node->origin != "DynamicQuantizeLinear" || node->inputs[2] != inputs[2]) {
    return std::nullopt;
  }
  return DynamicQuantizer{node->inputs[0], node->inputs[1]};
}

/// The constant c, if `factor` is scale * c.
std::optional<ValueId> other_factor(Rewriter& rewriter, ValueId factor, ValueId scale) {
  if (factor == scale) return rewriter.builder().constant({}, {1});
  const auto* binary = rewriter.produced_by<op::Binary>(factor);
  if (binary == nullptr || binary->function != Mul) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const ValueId other = rewriter.operand(factor, 1 - side);
    if (rewriter.operand(factor, side) == scale && rewriter.graph().constant(other) != nullptr) return other;
  }
  return std::nullopt;
}

Rewritten cancel_dynamic_scale(Rewriter& rewriter, ValueId sums, ValueId factor) {
  const bool multiplies =
      rewriter.produced_by<op::Conv>(sums) != nullptr || rewriter.produced_by<op::MatMul>(sums) != nullptr;
  if (!multiplies) return std::nullopt;
  const Node product = *rewriter.builder().producer(sums);
  const ValueId steps = product.inputs[0];
  if (product.inputs.size() != 2 || rewriter.produced_by<op::Dequantize>(steps) == nullptr ||
      rewriter.uniform_value(rewriter.operand(steps, 1)) != 1) {
    return std::nullopt;
  }
  const auto quantizer = find_dynamic_quantizer(rewriter, rewriter.builder().producer(steps)->inputs);
  const std::optional<ValueId> rest = quantizer ? other_factor(rewriter, factor, quantizer->scale) : std::nullopt;
  if (!rest) return std::nullopt;
  const TensorType type = rewriter.graph().values[sums].type;
  const ValueId result = rewriter.emit_as(product, {quantizer->real, product.inputs[1]}, type);
  return rewriter.emit(op::Binary{Mul}, {result, *rest});
}

}  // namespace

Rewritten keep_sums_real(Rewriter& rewriter, const PendingNode& node) {
  const std::optional<ValueId> sums = find_sums(rewriter, node.inputs[0]);
  if (!sums) return std::nullopt;
  if (std::holds_alternative<op::Cast>(node.operation) && is_floating(node.type.element)) return sums;
  if (node.operation != Operation(op::Binary{Add}) || rewriter.graph().constant(node.inputs[1]) == nullptr)
    return std::nullopt;
  const ValueId biased =
      rewriter.emit(node.operation, {*sums, rewriter.builder().cast(node.inputs[1], ElementType::Float32)});
  return rewriter.emit(op::Quantize{},
                       {biased, rewriter.operand(node.inputs[0], 1), rewriter.operand(node.inputs[0], 2)});
}

Rewritten cancel_dynamic_quantization(Rewriter& rewriter, const PendingNode& node) {
  if (std::holds_alternative<op::Dequantize>(node.operation)) {
    const std::optional<DynamicQuantizer> quantizer = find_dynamic_quantizer(rewriter, node.inputs);
    return quantizer && quantizer->scale == node.inputs[1] ? Rewritten(quantizer->real) : std::nullopt;
  }
  if (node.operation != Operation(op::Binary{Mul})) return std::nullopt;
  const Rewritten result = cancel_dynamic_scale(rewriter, node.inputs[0], node.inputs[1]);
  return result ? result : cancel_dynamic_scale(rewriter, node.inputs[1], node.inputs[0]);
}

}  // namespace systola
