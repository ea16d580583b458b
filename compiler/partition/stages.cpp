#include "compiler/partition/stages.h"

#include <llvm/ADT/STLExtras.h>

#include "compiler/simplify/products.h"

namespace systola {

Marks with_descendants(const Graph& graph, Marks marks) {
  for (const Node& node : graph.nodes) {
    if (reads_any(node, marks)) marks[node.result] = true;
  }
  return marks;
}

Marks with_ancestors(const Graph& graph, Marks marks) {
  for (const Node& node : llvm::reverse(graph.nodes)) {
    for (const ValueId id : node.inputs) {
      if (marks[node.result]) marks[id] = true;
    }
  }
  return marks;
}

Marks mark_middle(const Graph& graph) {
  const Marks products = mark_results(graph, is_product);
  const Marks follows = with_descendants(graph, products);
  const Marks feeds = with_ancestors(graph, products);
  return mark_results(graph, [&](const Node& node) { return follows[node.result] && feeds[node.result]; });
}

bool only_reorders(const Node& node) {
  return std::holds_alternative<op::Reshape>(node.operation) || std::holds_alternative<op::Transpose>(node.operation);
}

bool only_moves(const Node& node) {
  return only_reorders(node) || std::holds_alternative<op::Take>(node.operation) ||
         std::holds_alternative<op::Concat>(node.operation);
}

bool maps_each_element(const Graph& graph, const Node& node) {
  if (std::holds_alternative<op::Unary>(node.operation)) return true;
  return std::holds_alternative<op::Binary>(node.operation) &&
         llvm::any_of(node.inputs, [&](ValueId id) { return graph.constant(id) != nullptr; });
}

}  // namespace systola
