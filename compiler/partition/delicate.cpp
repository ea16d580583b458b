// The array rounds to a fixed step, which is harmless until a host operator magnifies it. Samples may never show that,
// so these patterns go to the host whatever the samples say.

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <array>
#include <cmath>
#include <optional>

#include "compiler/partition/array_support.h"
#include "compiler/partition/stages.h"
#include "compiler/simplify/products.h"
#include "compiler/simplify/transformers/prepare.h"
#include "graph/functions.h"
#include "graph/inference/producers.h"

namespace systola {
namespace {

using op::BinaryFunction;
using op::UnaryFunction;

bool applies(const Node& node, std::initializer_list<UnaryFunction> functions) {
  const auto* unary = std::get_if<op::Unary>(&node.operation);
  return unary != nullptr && llvm::is_contained(functions, unary->function);
}

bool applies(const Node& node, std::initializer_list<BinaryFunction> functions) {
  const auto* binary = std::get_if<op::Binary>(&node.operation);
  return binary != nullptr && llvm::is_contained(functions, binary->function);
}

bool is_square(const Graph& graph, const Node& node) {
  if (applies(node, {BinaryFunction::Mul})) return node.inputs[0] == node.inputs[1];
  const Tensor* exponent = applies(node, {BinaryFunction::Pow}) ? graph.constant(node.inputs[1]) : nullptr;
  return exponent != nullptr && exponent->floats == std::vector{2.0F};
}

/// The values that are never negative, and so can be small without any cancellation that blurs them anyway.
Marks mark_magnitudes(const Graph& graph) {
  using enum UnaryFunction;
  Marks marks(graph.values.size());
  const auto is_magnitude = [&](ValueId id) -> bool {
    const Tensor* constant = graph.constant(id);
    return constant != nullptr ? llvm::none_of(constant->floats, [](float value) { return value < 0; }) : marks[id];
  };
  for (const Node& node : graph.nodes) {
    const auto* unary = std::get_if<op::Unary>(&node.operation);
    const bool rectifies = applies(node, {Abs, Sigmoid, HardSigmoid, Softplus, Exp, Sqrt}) || is_square(graph, node) ||
                           (unary != nullptr && unary->function == Clip && unary->alpha >= 0) ||
                           (applies(node, {BinaryFunction::Max}) && llvm::any_of(node.inputs, is_magnitude));
    const bool keeps =
        only_moves(node) || std::holds_alternative<op::Window>(node.operation) ||
        applies(node, {BinaryFunction::Add, BinaryFunction::Mul, BinaryFunction::Div, BinaryFunction::Min});
    marks[node.result] = rectifies || (keeps && llvm::all_of(node.inputs, is_magnitude));
  }
  return marks;
}

/// The operand near whose zero the node is steep, so that its smallest values count as much as its largest.
std::optional<ValueId> steep_operand(const Graph& graph, const Node& node) {
  if (applies(node, {UnaryFunction::Log, UnaryFunction::Sqrt, UnaryFunction::Reciprocal})) return node.inputs[0];
  if (applies(node, {BinaryFunction::Div})) return node.inputs[1];
  if (applies(node, {BinaryFunction::Pow}) && !is_square(graph, node)) return node.inputs[0];
  return std::nullopt;
}

/// Of the nodes that take a wide table, those that the host does better, or at next to no cost.
void mark_tables_for_host(const Graph& graph, Marks& on_host) {
  const Marks magnitudes = mark_magnitudes(graph);
  const Marks middle = mark_middle(graph);
  for (const Node& node : graph.nodes) {
    if (!needs_wide_table(graph, node) || applies(node, {UnaryFunction::InverseSqrt})) continue;
    const bool divides = applies(node, {UnaryFunction::Reciprocal}) || applies(node, {BinaryFunction::Div});
    if (!middle[node.result] || applies(node, {UnaryFunction::Log}) || (divides && !magnitudes[node.inputs.back()])) {
      on_host[node.result] = true;
    }
  }
}

/// log(x + 1e-6) loses its guard on the array, and log(softplus(x)) its whole tail.
void mark_before_steep_nodes(const Graph& graph, const Marks& host_only, Marks& marks) {
  const Marks magnitudes = mark_magnitudes(graph);
  Marks is_magnified(graph.values.size());
  Marks array_reads(graph.values.size());
  for (const Node& node : llvm::reverse(graph.nodes)) {
    const ValueId result = node.result;
    const bool is_light = magnitudes[result] || (!is_product(node) && maps_each_element(graph, node));
    if (is_magnified[result] && is_light && !array_reads[result]) marks[result] = true;
    const bool is_on_host = marks[result] || host_only[result];
    for (const ValueId id : node.inputs) {
      if (!is_on_host) array_reads[id] = true;
      if (is_on_host && is_magnified[result] && magnitudes[id]) is_magnified[id] = true;
    }
    if (const auto operand = steep_operand(graph, node); operand && is_on_host) is_magnified[*operand] = true;
  }
}

/// Whether each result is one of the node's operands, or a bound.
bool selects(const Node& node) {
  const auto* window = std::get_if<op::Window>(&node.operation);
  return (window != nullptr && window->reduction != op::Reduction::Sum) || applies(node, {UnaryFunction::Clip}) ||
         applies(node, {BinaryFunction::Min, BinaryFunction::Max});
}

/// A mask adds a huge negative number to some scores before a Softmax. On the array it would set their scale. An input
/// that joins the scores may be one, and so may be infinite.
void mark_masks(const Graph& graph, const Marks& on_host, Marks& marks) {
  constexpr float kLeastMask = 100;
  const auto is_huge = [&](ValueId id) {
    const Tensor* constant = graph.constant(id);
    return constant != nullptr &&
           llvm::any_of(constant->floats, [](float value) { return std::abs(value) >= kLeastMask; });
  };
  Marks feeds_softmax(graph.values.size());
  for (const Node& node : llvm::reverse(graph.nodes)) {
    const bool exponentiates = on_host[node.result] && (std::holds_alternative<op::Softmax>(node.operation) ||
                                                        applies(node, {UnaryFunction::Exp}));
    const bool passes = only_moves(node) || std::holds_alternative<op::Binary>(node.operation) || selects(node);
    if (!exponentiates && !(passes && feeds_softmax[node.result])) continue;
    for (const ValueId id : node.inputs) feeds_softmax[id] = true;
  }
  Marks holds_mask(graph.values.size());
  for (const ValueId id : graph.inputs) holds_mask[id] = true;
  for (const Node& node : graph.nodes) {
    if (!feeds_softmax[node.result] || is_product(node)) continue;
    const bool adds_mask = !applies(node, {BinaryFunction::Div}) && llvm::any_of(node.inputs, is_huge);
    if (adds_mask || reads_any(node, holds_mask)) marks[node.result] = holds_mask[node.result] = true;
  }
}

/// Where the array adds a mask itself, the host makes it finite first.
void mark_prepared_masks(const Graph& graph, Marks& marks) {
  const Marks late = with_descendants(graph, mark_results(graph, is_product));
  for (const Node& node : graph.nodes) {
    if (node.origin == kMaskOrigin && !late[node.result]) marks[node.result] = true;
  }
}

/// x == MaxPool(x) holds only if both sides come from one rounding of x, and Clip(x) == 6 only if 6 is not rounded.
class ComparisonMarker {
 public:
  ComparisonMarker(const Graph& graph, Marks& marks)
      : graph_(graph), producers_(find_producers(graph)), marks_(marks) {}

  void mark(const Node& comparison) {
    const ValueId left = comparison.inputs[0];
    const ValueId right = comparison.inputs[1];
    if (graph_.constant(left) == nullptr && graph_.constant(right) == nullptr) return mark_between(left, right);
    const auto passes = [](const Node& node) {
      return selects(node) || only_moves(node) || applies(node, {UnaryFunction::Abs});
    };
    for (const ValueId id : reach_back(graph_.constant(left) == nullptr ? left : right, passes)) {
      const Node* node = producers_[id];
      if (node == nullptr) continue;
      if (selects(*node)) marks_[id] = true;
      if (applies(*node, {BinaryFunction::Sub}) && !maps_each_element(graph_, *node)) {
        marks_[id] = true;
        mark_between(node->inputs[0], node->inputs[1]);
      }
    }
  }

 private:
  /// The value, and those that it comes from through nodes that `pass`.
  template <typename Passes>
  llvm::DenseSet<ValueId> reach_back(ValueId start, Passes passes) const {
    llvm::DenseSet<ValueId> reached;
    llvm::SmallVector<ValueId> waiting = {start};
    while (!waiting.empty()) {
      const ValueId id = waiting.pop_back_val();
      if (graph_.constant(id) != nullptr || !reached.insert(id).second) continue;
      if (producers_[id] != nullptr && passes(*producers_[id])) llvm::append_range(waiting, producers_[id]->inputs);
    }
    return reached;
  }

  /// Marks what only one side passes through, if the two have a source in common.
  void mark_between(ValueId left, ValueId right) {
    const auto passes = [&](const Node& node) {
      return selects(node) || only_moves(node) || maps_each_element(graph_, node);
    };
    const std::array sides = {reach_back(left, passes), reach_back(right, passes)};
    if (llvm::none_of(sides[0], [&](ValueId id) { return sides[1].contains(id); })) return;
    for (size_t side = 0; side < sides.size(); ++side) {
      for (const ValueId id : sides[side]) {
        if (!sides[1 - side].contains(id) && producers_[id] != nullptr && passes(*producers_[id])) marks_[id] = true;
      }
    }
  }

  const Graph& graph_;
  std::vector<const Node*> producers_;
  Marks& marks_;
};

}  // namespace

Marks mark_delicate(const Graph& graph, const Marks& host_only) {
  Marks on_host = host_only;
  mark_tables_for_host(graph, on_host);
  Marks marks = mark_results(graph, [&](const Node& node) { return on_host[node.result] && !host_only[node.result]; });
  ComparisonMarker comparisons(graph, marks);
  for (const Node& node : graph.nodes) {
    const auto* binary = std::get_if<op::Binary>(&node.operation);
    if (binary != nullptr && kind_of(binary->function) == BinaryKind::Comparison) comparisons.mark(node);
  }
  mark_masks(graph, on_host, marks);
  mark_prepared_masks(graph, marks);
  mark_before_steep_nodes(graph, on_host, marks);
  return marks;
}

}  // namespace systola
