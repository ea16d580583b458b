#include <algorithm>
#include <cmath>

#include "compiler/simplify/products.h"
#include "compiler/simplify/rules.h"
#include "graph/functions.h"

namespace systola {
namespace {

/// Whether zero times the value is sure to be zero. A mask is often there to hide a NaN or an infinity.
bool is_finite(Rewriter& rewriter, ValueId id) {
  constexpr float kLargestFill = 1000;
  if (const Tensor* constant = rewriter.graph().constant(id)) {
    return std::ranges::all_of(constant->floats, [](float value) { return std::abs(value) < kLargestFill; });
  }
  const Node* node = rewriter.builder().producer(id);
  if (node == nullptr || is_product(*node)) return true;
  const auto* unary = std::get_if<op::Unary>(&node->operation);
  const auto* take = std::get_if<op::Take>(&node->operation);
  const bool passes = (unary != nullptr && kind_of(unary->function) != UnaryKind::Other) ||
                      (take != nullptr && std::isfinite(take->fill)) ||
                      std::holds_alternative<op::Reshape>(node->operation) ||
                      std::holds_alternative<op::Transpose>(node->operation);
  const auto* binary = std::get_if<op::Binary>(&node->operation);
  const bool shifts = binary != nullptr && kind_of(binary->function) == BinaryKind::Arithmetic &&
                      binary->function != op::BinaryFunction::Div &&
                      rewriter.graph().constant(node->inputs[1]) != nullptr && is_finite(rewriter, node->inputs[1]);
  return (passes || shifts) && is_finite(rewriter, node->inputs[0]);
}

}  // namespace

Rewritten multiply_by_mask(Rewriter& rewriter, const PendingNode& node) {
  if (!std::holds_alternative<op::Select>(node.operation) || !is_floating(node.type.element)) return std::nullopt;
  if (rewriter.graph().constant(node.inputs[0]) == nullptr) return std::nullopt;
  if (!is_finite(rewriter, node.inputs[1]) || !is_finite(rewriter, node.inputs[2])) return std::nullopt;
  using enum op::BinaryFunction;
  GraphBuilder& builder = rewriter.builder();
  const ValueId chosen = builder.cast(node.inputs[0], ElementType::Float32);
  const ValueId others = builder.binary(Sub, builder.constant(Tensor{ElementType::Float32, {}, {1}}), chosen);
  const ValueId first = rewriter.emit(op::Binary{Mul}, {node.inputs[1], chosen});
  return rewriter.emit(op::Binary{Add}, {first, rewriter.emit(op::Binary{Mul}, {node.inputs[2], others})});
}

}  // namespace systola
