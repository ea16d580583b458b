#include "compiler/simplify/steps.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringSet.h>

#include <vector>

#include "compiler/simplify/products.h"

namespace systola {
namespace {

bool is_step(const Graph& graph, const Node& node) {
  using enum op::UnaryFunction;
  if (const auto* unary = std::get_if<op::Unary>(&node.operation)) {
    return llvm::is_contained({Round, Floor, Ceil}, unary->function);
  }
  if (std::holds_alternative<op::Select>(node.operation)) {
    return graph.constant(node.inputs[1]) != nullptr && graph.constant(node.inputs[2]) != nullptr;
  }
  // The upper bound of a narrow quantizer.
  return node.operation == Operation(op::Binary{op::BinaryFunction::Min}) &&
         llvm::is_contained({ElementType::Int8, ElementType::Uint8}, graph.values[node.result].type.element);
}

/// Visits, last first, each node that leads to one for which `is_goal` holds, or is one.
template <typename IsGoal, typename Visit>
void visit_before(const Graph& graph, const IsGoal& is_goal, const Visit& visit) {
  std::vector<bool> leads(graph.values.size());
  for (const Node& node : llvm::reverse(graph.nodes)) {
    if (!leads[node.result] && !is_goal(node)) continue;
    for (const ValueId id : node.inputs) leads[id] = true;
    visit(node);
  }
}

}  // namespace

std::set<std::string> quantizers_before_steps(const Graph& model, const Graph& simplified) {
  llvm::StringSet<> steps;
  visit_before(simplified, is_product, [&](const Node& node) {
    if (is_step(simplified, node)) steps.insert(node.name);
  });
  std::set<std::string> quantizers;
  const auto is_goal = [&](const Node& node) { return steps.contains(node.name); };
  visit_before(model, is_goal, [&](const Node& node) {
    if (std::holds_alternative<op::Quantize>(node.operation)) quantizers.insert(model.name(node.result));
  });
  return quantizers;
}

}  // namespace systola
