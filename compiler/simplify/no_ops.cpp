#include <algorithm>
#include <cmath>

#include "compiler/simplify/rules.h"
#include "graph/shapes.h"

namespace systola {
namespace {

bool keeps_positions(const op::AxisWindows& along, int64_t size) {
  int64_t position = 0;
  const auto in_place = [&](const auto& taps) { return taps.size() == 1 && taps[0] == op::WindowTap{position++, 1}; };
  return std::ssize(along.windows) == size && std::ranges::all_of(along.windows, in_place);
}

/// Whether the operation gives back its first input, given that the shapes are equal.
bool is_identity(const Graph& graph, const PendingNode& node) {
  const Operation& operation = node.operation;
  const TensorType& input = graph.values[node.inputs[0]].type;
  if (const auto* transpose = std::get_if<op::Transpose>(&operation))
    return std::ranges::is_sorted(transpose->permutation);
  if (const auto* take = std::get_if<op::Take>(&operation)) {
    int64_t position = 0;
    return std::ranges::all_of(take->indices, [&](int64_t index) { return index == position++; });
  }
  if (const auto* window = std::get_if<op::Window>(&operation)) {
    return std::ranges::all_of(window->axes,
                               [&](const auto& along) { return keeps_positions(along, input.shape[along.axis]); });
  }
  if (const auto* unary = std::get_if<op::Unary>(&operation)) {
    return *unary == op::Unary{op::UnaryFunction::Clip, -INFINITY, INFINITY};
  }
  if (std::holds_alternative<op::Cast>(operation)) {
    return input.element == node.type.element || (is_floating(input.element) && is_floating(node.type.element));
  }
  return std::holds_alternative<op::Reshape>(operation) || std::holds_alternative<op::Concat>(operation);
}

/// Whether a constant of this value, on that side, leaves the other operand as it is.
bool is_neutral(op::BinaryFunction function, double value, bool on_right) {
  using enum op::BinaryFunction;
  if (function == Add || (function == Sub && on_right)) return value == 0;
  return (function == Mul || ((function == Div || function == Pow) && on_right)) && value == 1;
}

}  // namespace

Rewritten drop_no_op(Rewriter& rewriter, const PendingNode& node) {
  const auto keeps_shape = [&](size_t input) { return rewriter.graph().shape(node.inputs[input]) == node.type.shape; };
  if (const auto* binary = std::get_if<op::Binary>(&node.operation)) {
    for (const size_t kept : {0, 1}) {
      const std::optional<double> other = rewriter.uniform_value(node.inputs[1 - kept]);
      if (other && keeps_shape(kept) && is_neutral(binary->function, *other, kept == 0)) return node.inputs[kept];
    }
  }
  return keeps_shape(0) && is_identity(rewriter.graph(), node) ? Rewritten(node.inputs[0]) : std::nullopt;
}

Rewritten drop_expansion(Rewriter& rewriter, const PendingNode& node) {
  if (!std::holds_alternative<op::Binary>(node.operation)) return std::nullopt;
  const Graph& graph = rewriter.graph();
  std::vector<ValueId> inputs = node.inputs;
  for (const size_t side : {0, 1}) {
    while (const auto* take = rewriter.produced_by<op::Take>(inputs[side])) {
      const ValueId narrow = rewriter.operand(inputs[side]);
      const bool expands = graph.shape(narrow)[take->axis] == 1 && std::ranges::count(take->indices, -1) == 0;
      if (!expands || broadcast_shapes(graph.shape(narrow), graph.shape(inputs[1 - side])) != node.type.shape) break;
      inputs[side] = narrow;
    }
  }
  return inputs == node.inputs ? std::nullopt : Rewritten(rewriter.emit(node.operation, inputs));
}

}  // namespace systola
