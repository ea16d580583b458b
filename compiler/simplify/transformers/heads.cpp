#include <fmt/core.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "compiler/ir/geometry/layout.h"
#include "compiler/simplify/algebra.h"
#include "compiler/simplify/transformers/rules.h"
#include "graph/run_time_sizes.h"
#include "support/integers.h"

namespace systola {
namespace {

bool multiplies_activations(const Rewriter& rewriter, const Operation& operation, const std::vector<ValueId>& inputs) {
  const auto is_computed = [&](ValueId id) { return rewriter.graph().constant(id) == nullptr; };
  return std::holds_alternative<op::MatMul>(operation) && llvm::all_of(inputs, is_computed) &&
         is_floating(rewriter.graph().values[inputs[0]].type.element);
}

Shape batch_of(const Shape& shape) { return {shape.begin(), shape.end() - std::min<int64_t>(std::ssize(shape), 2)}; }

/// `count` matrices like those of `shape`, which may have lost its leading axes to broadcasting.
Shape stack_of(int64_t count, const Shape& shape) {
  return {count, shape.size() < 2 ? 1 : shape[shape.size() - 2], shape.empty() ? 1 : shape.back()};
}

/// The same operation on a stack of matrices, if it works on each matrix of its inputs by itself.
std::optional<Operation> on_each_matrix(const Graph& graph, const Node& node) {
  const Shape& shape = graph.shape(node.result);
  const auto rank = static_cast<int>(shape.size());
  if (rank < 2 || has_run_time_size(graph, node.inputs)) return std::nullopt;
  if (const auto* softmax = std::get_if<op::Softmax>(&node.operation)) {
    if (softmax->axis < rank - 2) return std::nullopt;
    return op::Softmax{softmax->axis - rank + 3, softmax->logarithmic};
  }
  if (const auto* transpose = std::get_if<op::Transpose>(&node.operation)) {
    for (int axis = 0; axis < rank - 2; ++axis) {
      if (transpose->permutation[axis] != axis) return std::nullopt;
    }
    return op::Transpose{{0, transpose->permutation[rank - 2] - rank + 3, transpose->permutation[rank - 1] - rank + 3}};
  }
  const bool keeps_matrices = std::holds_alternative<op::Unary>(node.operation) ||
                              std::holds_alternative<op::Binary>(node.operation) ||
                              (std::holds_alternative<op::Reshape>(node.operation) &&
                               stack_of(1, graph.shape(node.inputs[0])) == stack_of(1, shape));
  return keeps_matrices ? std::optional(node.operation) : std::nullopt;
}

/// One node on the way from a product of two activations to the next.
struct Link {
  Node node;         ///< with its operation on a stack of matrices
  ValueId from = 0;  ///< the input by which the way comes; not for the first product
};

/// The way to a value from the product that makes its scores, or nothing.
std::vector<Link> trace_scores(Rewriter& rewriter, ValueId value, int steps = 12) {
  const Graph& graph = rewriter.graph();
  const Node* node = rewriter.builder().producer(value);
  if (node == nullptr || steps == 0 || has_run_time_size(graph, node->inputs)) return {};
  if (multiplies_activations(rewriter, node->operation, node->inputs)) return {{*node, -1}};
  const std::optional<Operation> operation = on_each_matrix(graph, *node);
  if (!operation) return {};
  for (const ValueId input : node->inputs) {
    if (element_count(graph.shape(input)) != element_count(graph.shape(value))) continue;
    std::vector<Link> links = trace_scores(rewriter, input, steps - 1);
    if (links.empty()) continue;
    links.push_back({*node, input});
    links.back().node.operation = *operation;
    return links;
  }
  return {};
}

/// Repeats a way for some of its matrices.
class HeadWriter {
 public:
  HeadWriter(Rewriter& rewriter, int64_t first, int64_t count) : rewriter_(rewriter), first_(first), count_(count) {}

  ValueId follow(const std::vector<Link>& links) {
    ValueId value = 0;
    for (const auto& [node, from] : links) {
      if (std::holds_alternative<op::Reshape>(node.operation)) continue;
      const Shape shape = rewriter_.graph().shape(node.result);
      std::vector<ValueId> inputs;
      inputs.reserve(node.inputs.size());
      rewriter_.builder().label(node.name, "Reshape");
      for (const ValueId id : node.inputs) inputs.push_back(id == from ? value : pick(id, shape));
      // Not through the rules, which have seen these nodes, and would find their mask again.
      rewriter_.builder().label(fmt::format("{}[{}]", node.name, first_), node.origin);
      value = rewriter_.builder().add(node.operation, std::move(inputs));
    }
    return value;
  }

 private:
  /// The matrices of an operand that meet ours, in a result of this shape.
  ValueId pick(ValueId operand, const Shape& result) {
    const Shape shape = rewriter_.graph().shape(operand);
    const int64_t matrices = element_count(batch_of(shape));
    const ValueId stack = rewriter_.emit(op::Reshape{}, {operand}, {.shape = stack_of(matrices, shape)});
    if (matrices == 1) return stack;
    op::Take take{0};
    for (int64_t matrix = first_; matrix < first_ + count_; ++matrix) {
      take.indices.push_back(broadcast_element(matrix, batch_of(result), batch_of(shape)));
    }
    return rewriter_.emit(std::move(take), {stack});
  }

  Rewriter& rewriter_;
  int64_t first_;
  int64_t count_;
};

/// The factor of a Mul, or the divisor of a Div, that can wait until after a product.
std::optional<size_t> find_factor(const Rewriter& rewriter, const Node& node, bool is_left) {
  const auto* binary = std::get_if<op::Binary>(&node.operation);
  if (const std::optional<WithNumber> scaling = as_with_number(rewriter, node.operation, node.inputs)) {
    const size_t side = scaling->number_first ? 0 : 1;
    const bool scales =
        scaling->function == op::BinaryFunction::Mul || (scaling->function == op::BinaryFunction::Div && side == 1);
    if (scales && element_count(rewriter.graph().shape(node.inputs[side])) == 1) return side;
  }
  if (!is_left || binary == nullptr || binary->function != op::BinaryFunction::Mul) return std::nullopt;
  const Shape& factors = rewriter.graph().shape(node.inputs[1]);
  const bool scales_rows = rewriter.produced_by<op::Softmax>(node.inputs[0]) != nullptr &&
                           rewriter.graph().shape(node.inputs[0]) == rewriter.graph().shape(node.result) &&
                           (factors.empty() || factors.back() == 1);
  return scales_rows ? std::optional<size_t>(1) : std::nullopt;
}

}  // namespace

Rewritten delay_scale(Rewriter& rewriter, const PendingNode& node) {
  if (!std::holds_alternative<op::Transpose>(node.operation)) return std::nullopt;
  if (rewriter.builder().producer(node.inputs[0]) == nullptr) return std::nullopt;
  const Node scaling = *rewriter.builder().producer(node.inputs[0]);
  const std::optional<size_t> factor = find_factor(rewriter, scaling, false);
  if (!factor || rewriter.produced_by<op::Take>(scaling.inputs[1 - *factor]) == nullptr) return std::nullopt;
  const ValueId moved = rewriter.emit(node.operation, {scaling.inputs[1 - *factor]});
  return rewriter.emit_as(scaling, {moved, scaling.inputs[*factor]}, {});
}

Rewritten delay_factor(Rewriter& rewriter, const PendingNode& node) {
  if (!multiplies_activations(rewriter, node.operation, node.inputs)) return std::nullopt;
  for (size_t side = 0; side < 2; ++side) {
    if (rewriter.builder().producer(node.inputs[side]) == nullptr) continue;
    const Node scaling = *rewriter.builder().producer(node.inputs[side]);
    const std::optional<size_t> factor = find_factor(rewriter, scaling, side == 0);
    if (!factor) continue;
    std::vector<ValueId> inputs = node.inputs;
    inputs[side] = scaling.inputs[1 - *factor];
    const ValueId product = rewriter.emit(node.operation, std::move(inputs));
    return rewriter.emit_as(scaling, {product, scaling.inputs[*factor]}, {});
  }
  return std::nullopt;
}

Rewritten split_heads(Rewriter& rewriter, const PendingNode& node) {
  // A stage wants this many pixels to be worth its start, and a layer gains nothing from more groups than this.
  constexpr int64_t kLeastRows = 64;
  constexpr int64_t kMostGroups = 32;
  if (!multiplies_activations(rewriter, node.operation, node.inputs)) return std::nullopt;
  const int64_t matrices = element_count(batch_of(node.type.shape));
  if (element_count(node.type.shape) == 0) return std::nullopt;
  for (size_t side = 0; side < 2; ++side) {
    const Shape weights = rewriter.graph().shape(node.inputs[side]);
    const int64_t rows = weights[weights.size() - 2 + side];
    const int64_t group = std::max(kLeastRows / rows, ceil_div(matrices, kMostGroups));
    if (element_count(batch_of(weights)) != matrices || group >= matrices) continue;
    std::vector<Link> links = trace_scores(rewriter, node.inputs[side]);
    const auto is_softmax = [](const Link& link) { return std::holds_alternative<op::Softmax>(link.node.operation); };
    if (llvm::none_of(links, is_softmax)) continue;

    // The whole product is added only to stand at the end of the way. Nothing reads it.
    const ValueId whole = rewriter.builder().add(node.operation, node.inputs);
    links.push_back({*rewriter.builder().producer(whole), node.inputs[side]});
    std::vector<ValueId> heads;
    for (int64_t first = 0; first < matrices; first += group) {
      heads.push_back(HeadWriter(rewriter, first, std::min(group, matrices - first)).follow(links));
    }
    rewriter.builder().label(links.back().node.name, links.back().node.origin);
    return rewriter.emit(op::Reshape{}, {rewriter.emit(op::Concat{0}, std::move(heads))}, node.type);
  }
  return std::nullopt;
}

}  // namespace systola
