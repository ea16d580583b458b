#include <llvm/ADT/SetVector.h>

#include <algorithm>
#include <cmath>

#include "compiler/simplify/products.h"
#include "compiler/simplify/rules.h"
#include "graph/functions.h"

namespace systola {
namespace {

/// Whether finite operands give a finite result.
bool stays_finite(const Graph& graph, const Node& node) {
  const Operation& operation = node.operation;
  if (const auto* unary = std::get_if<op::Unary>(&operation)) return kind_of(unary->function) != UnaryKind::Other;
  if (const auto* take = std::get_if<op::Take>(&operation)) return std::isfinite(take->fill);
  if (const auto* binary = std::get_if<op::Binary>(&operation)) {
    if (binary->function != op::BinaryFunction::Div) return kind_of(binary->function) == BinaryKind::Arithmetic;
    const Tensor* divisor = graph.constant(node.inputs[1]);
    return divisor != nullptr &&
           std::ranges::all_of(divisor->floats, [](float value) { return std::abs(value) > 1e-3F; });
  }
  return std::holds_alternative<op::Reshape>(operation) || std::holds_alternative<op::Transpose>(operation) ||
         std::holds_alternative<op::Concat>(operation) || std::holds_alternative<op::Window>(operation);
}

}  // namespace

bool is_surely_finite(Rewriter& rewriter, ValueId value) {
  constexpr float kLargestFill = 1000;
  llvm::SetVector<ValueId> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next) {
    if (const Tensor* constant = rewriter.graph().constant(sources[next])) {
      if (!std::ranges::all_of(constant->floats, [](float fill) { return std::abs(fill) < kLargestFill; }))
        return false;
      continue;
    }
    const Node* node = rewriter.builder().producer(sources[next]);
    if (node == nullptr || is_product(*node)) continue;
    if (!stays_finite(rewriter.graph(), *node)) return false;
    sources.insert(node->inputs.begin(), node->inputs.end());
  }
  return true;
}

Rewritten multiply_by_mask(Rewriter& rewriter, const PendingNode& node) {
  if (!std::holds_alternative<op::Select>(node.operation) || !is_floating(node.type.element)) return std::nullopt;
  if (rewriter.graph().constant(node.inputs[0]) == nullptr) return std::nullopt;
  if (!is_surely_finite(rewriter, node.inputs[1]) || !is_surely_finite(rewriter, node.inputs[2])) return std::nullopt;
  using enum op::BinaryFunction;
  GraphBuilder& builder = rewriter.builder();
  const ValueId chosen = builder.cast(node.inputs[0], ElementType::Float32);
  const ValueId others = builder.binary(Sub, builder.constant(Tensor{ElementType::Float32, {}, {1}}), chosen);
  const ValueId first = rewriter.emit(op::Binary{Mul}, {node.inputs[1], chosen});
  return rewriter.emit(op::Binary{Add}, {first, rewriter.emit(op::Binary{Mul}, {node.inputs[2], others})});
}

}  // namespace systola
