#include "compiler/simplify/squares.h"

#include <algorithm>

#include "compiler/simplify/products.h"

namespace systola {
namespace {

bool is_square(const Graph& graph, const Node& node) {
  if (node.operation != Operation(op::Binary{op::BinaryFunction::Pow})) return false;
  const Tensor* exponent = graph.constant(node.inputs[1]);
  return exponent != nullptr && exponent->floats == std::vector{2.0F} &&
         graph.shape(node.inputs[0]) == graph.shape(node.result);
}

void multiply_if_square(const Graph& graph, Node& node) {
  if (!is_square(graph, node)) return;
  node.operation = op::Binary{op::BinaryFunction::Mul};
  node.inputs[1] = node.inputs[0];
}

}  // namespace

void multiply_all_squares(Graph& graph) {
  for (Node& node : graph.nodes) multiply_if_square(graph, node);
}

void multiply_inner_squares(Graph& graph) {
  std::vector<bool> follows_product(graph.values.size());
  for (const Node& node : graph.nodes) {
    follows_product[node.result] =
        is_product(node) || std::ranges::any_of(node.inputs, [&](ValueId id) -> bool { return follows_product[id]; });
  }
  std::vector<bool> precedes_product(graph.values.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!is_product(*node) && !precedes_product[node->result]) continue;
    for (const ValueId id : node->inputs) precedes_product[id] = true;
    if (follows_product[node->result]) multiply_if_square(graph, *node);
  }
}

}  // namespace systola
