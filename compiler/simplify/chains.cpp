#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <optional>

#include "compiler/simplify/rules.h"

namespace systola {
namespace {

template <typename Op>
std::optional<Op> compose(const Op& /*first*/, const Op& /*second*/) {
  return std::nullopt;
}

std::optional<op::Reshape> compose(const op::Reshape& /*first*/, const op::Reshape& second) { return second; }

std::optional<op::Transpose> compose(const op::Transpose& first, op::Transpose second) {
  for (int& axis : second.permutation) axis = first.permutation[axis];
  return second;
}

std::optional<op::Take> compose(const op::Take& first, op::Take second) {
  const auto fills = [](const op::Take& take) { return llvm::is_contained(take.indices, -1); };
  if (first.axis != second.axis || (fills(first) && fills(second) && first.fill != second.fill)) return std::nullopt;
  if (!fills(second)) second.fill = first.fill;
  for (int64_t& index : second.indices) index = index < 0 ? index : first.indices[index];
  return second;
}

std::optional<op::Unary> compose(const op::Unary& first, const op::Unary& second) {
  if (first.function != op::UnaryFunction::Clip || second.function != op::UnaryFunction::Clip) return std::nullopt;
  return op::Unary{op::UnaryFunction::Clip, evaluate(second, first.alpha), evaluate(second, first.beta)};
}

}  // namespace

Rewritten merge_chain(Rewriter& rewriter, const PendingNode& node) {
  const auto merge = [&]<typename Op>(const Op& second) -> std::optional<Operation> {
    const auto* first = rewriter.produced_by<Op>(node.inputs[0]);
    return first == nullptr ? std::nullopt : compose(*first, second);
  };
  std::optional<Operation> merged = std::visit(merge, node.operation);
  if (!merged) return std::nullopt;
  return rewriter.emit(std::move(*merged), {rewriter.operand(node.inputs[0])}, node.type);
}

}  // namespace systola
