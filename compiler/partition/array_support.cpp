#include "compiler/partition/array_support.h"

#include <algorithm>
#include <cmath>

#include "arch/hidden_score.h"
#include "compiler/ir/curves.h"
#include "compiler/simplify/transformers/prepare.h"
#include "graph/functions.h"
#include "graph/run_time_sizes.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

using Obstacle = std::optional<std::string>;

constexpr const char* kNoInstruction = "there is no instruction for it";

/// A larger constant stands for infinity, as in a mask before a Softmax, and would leave its neighbours no precision.
bool is_usable(float value) { return std::abs(value) <= 1e8F; }

Obstacle operation_obstacle(const Graph& graph, const Node& node, const op::Conv& /*conv*/) {
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    if (graph.constant(node.inputs[i]) != nullptr) continue;
    return fmt::format("its {} '{}' must be constant", i == 1 ? "weights" : "bias",
                       printable(graph.name(node.inputs[i])));
  }
  return std::nullopt;
}

Obstacle operation_obstacle(const Graph& graph, const Node& node, const op::MatMul& /*matmul*/) {
  if (graph.constant(node.inputs[0]) != nullptr || graph.constant(node.inputs[1]) != nullptr) return std::nullopt;
  return fmt::format("one of '{}' and '{}' must be constant weights", printable(graph.name(node.inputs[0])),
                     printable(graph.name(node.inputs[1])));
}

Obstacle operation_obstacle(const Graph& /*graph*/, const Node& /*node*/, const op::Take& take) {
  return is_usable(take.fill) ? Obstacle() : fmt::format("it pads with {}", take.fill);
}

Obstacle operation_obstacle(const Graph& /*graph*/, const Node& /*node*/, const op::Unary& unary) {
  return kind_of(unary.function) != UnaryKind::Other ? Obstacle() : kNoInstruction;
}

Obstacle operation_obstacle(const Graph& graph, const Node& node, const op::Binary& binary) {
  if (kind_of(binary.function) != BinaryKind::Arithmetic) return kNoInstruction;
  if (binary.function != op::BinaryFunction::Div) return std::nullopt;
  const Tensor* divisor = graph.constant(node.inputs[1]);
  if (divisor == nullptr) return fmt::format("its divisor '{}' is not constant", printable(graph.name(node.inputs[1])));
  const bool invertible = std::ranges::all_of(divisor->floats, [](float value) { return is_usable(1 / value); });
  return invertible ? Obstacle() : "it divides by zero, or by next to it";
}

template <typename Other>
Obstacle operation_obstacle(const Graph& /*graph*/, const Node& /*node*/, const Other& /*operation*/) {
  constexpr bool kAlwaysRuns = std::is_same_v<Other, op::Window> || std::is_same_v<Other, op::Reshape> ||
                               std::is_same_v<Other, op::Transpose> || std::is_same_v<Other, op::Concat> ||
                               std::is_same_v<Other, op::Cast>;
  return kAlwaysRuns ? Obstacle() : kNoInstruction;
}

/// A Min with infinity, or a Max with its negative, is a clamp without that bound.
bool is_open_bound(const Node& node, const Tensor& constant) {
  const auto* binary = std::get_if<op::Binary>(&node.operation);
  if (binary == nullptr || constant.size() != 1 || std::isnan(constant.floats[0])) return false;
  return binary->function == (constant.floats[0] > 0 ? op::BinaryFunction::Min : op::BinaryFunction::Max);
}

Obstacle value_obstacle(const Graph& graph, const Node& node, ValueId id) {
  const TensorType& type = graph.values[id].type;
  if (!is_floating(type.element)) {
    return fmt::format("'{}' is {}, and the array holds only real numbers", printable(type.name),
                       to_string(type.element));
  }
  if (has_run_time_size(type.shape)) return fmt::format("the size of '{}' depends on the data", printable(type.name));
  if (element_count(type.shape) == 0 && !std::holds_alternative<op::Concat>(node.operation)) {
    return fmt::format("'{}' is empty", printable(type.name));
  }
  const Tensor* constant = graph.constant(id);
  if (constant == nullptr || is_open_bound(node, *constant)) return std::nullopt;
  const bool is_mask = node.origin == kMaskOrigin;
  const auto bad = std::ranges::find_if(
      constant->floats, [&](float value) { return !is_usable(value) && !(is_mask && value == kHiddenScore); });
  return bad == constant->floats.end() ? Obstacle()
                                       : fmt::format("its constant '{}' holds {}", printable(type.name), *bad);
}

}  // namespace

bool needs_wide_table(const Graph& graph, const Node& node) {
  if (const auto* unary = std::get_if<op::Unary>(&node.operation)) return is_wide_curve(unary->function);
  if (node.operation == Operation(op::Binary{op::BinaryFunction::Div}))
    return graph.constant(node.inputs[1]) == nullptr;
  return std::holds_alternative<op::Softmax>(node.operation);
}

Obstacle array_obstacle(const Graph& graph, const Node& node, const Target& target) {
  const bool has_own_means =
      (target.has(Capability::WideTables) && needs_wide_table(graph, node)) ||
      (target.has(Capability::ComputedWeights) && std::holds_alternative<op::MatMul>(node.operation));
  const auto of_operation = [&](const auto& operation) { return operation_obstacle(graph, node, operation); };
  if (Obstacle obstacle = std::visit(of_operation, node.operation); obstacle && !has_own_means) return obstacle;
  for (const ValueId id : node.inputs) {
    if (Obstacle obstacle = value_obstacle(graph, node, id)) return obstacle;
  }
  return value_obstacle(graph, node, node.result);
}

}  // namespace systola
