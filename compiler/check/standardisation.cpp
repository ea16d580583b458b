#include "compiler/check/standardisation.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <memory>
#include <optional>

#include "compiler/ir/geometry/channel_axes.h"
#include "compiler/partition/stages.h"
#include "graph/interpreter.h"

namespace systola {
namespace {

using enum op::BinaryFunction;

/// A port holds this many standard deviations. The runtime warns of an input that lies further out.
constexpr float kHeldDeviations = 32;

/// The operation that gives `input` back from the node's result and its constant.
std::optional<Operation> inverse_of(const Graph& graph, const Node& node, ValueId input) {
  if (std::holds_alternative<op::Reshape>(node.operation)) return op::Reshape{};
  if (const auto* transpose = std::get_if<op::Transpose>(&node.operation)) {
    op::Transpose back = *transpose;
    for (const auto& [to, from] : llvm::enumerate(transpose->permutation))
      back.permutation[from] = static_cast<int>(to);
    return back;
  }
  const auto* binary = std::get_if<op::Binary>(&node.operation);
  if (binary == nullptr || !maps_each_element(graph, node) || graph.shape(node.result) != graph.shape(input)) return {};
  if (binary->function == Add) return op::Binary{Sub};
  if (binary->function == Mul) return op::Binary{Div};
  if (node.inputs[0] != input) return {};
  if (binary->function == Sub) return op::Binary{Add};
  return binary->function == Div ? std::optional<Operation>(op::Binary{Mul}) : std::nullopt;
}

struct Undoing {
  Operation operation;
  const Tensor* constant;  ///< null for a Reshape or a Transpose
  ValueId from;
  ValueId to;
};

/// In the graph's order.
std::vector<Undoing> find_chain(const Graph& graph, ValueId id) {
  const std::vector<int> readers = count_readers(graph);
  std::vector<Undoing> chain;
  for (const Node& node : graph.nodes) {
    if (!llvm::is_contained(node.inputs, id)) continue;
    std::optional<Operation> inverse = readers[id] == 1 ? inverse_of(graph, node, id) : std::nullopt;
    if (!inverse) break;
    chain.push_back(
        {*inverse, graph.constant(node.inputs[0] == id ? node.inputs.back() : node.inputs[0]), node.result, id});
    id = node.result;
  }
  return chain;
}

bool is_standardised(const Graph& graph, ValueId input) {
  const std::vector<Undoing> chain = find_chain(graph, input);
  const auto has = [&](op::BinaryFunction function) {
    return llvm::any_of(chain, [&](const Undoing& step) { return step.operation == Operation(op::Binary{function}); });
  };
  return (has(Add) || has(Sub)) && (has(Mul) || has(Div));
}

std::vector<float> choose_factors(const Graph& graph, ValueId input, int axis, const Target& target) {
  const Layout layout = layout_along(graph.shape(input), axis);
  std::vector<float> factors(layout.channels);
  for (const float extreme : {-kHeldDeviations, kHeldDeviations}) {
    const Tensor reach = undo_standardisation(graph, input, [&] { return extreme; });
    for (int64_t i = 0; i < reach.size(); ++i) {
      float& factor = factors[layout.channel_of(i)];
      factor = std::max(factor, std::abs(reach.floats[i]) / static_cast<float>(target.types.activation.largest()));
    }
  }
  for (float& factor : factors) factor = factor > 0 ? std::exp2(std::ceil(std::log2(factor))) : 1;
  return factors;
}

void multiply_input(Graph& graph, ValueId input, int axis, const std::vector<float>& factors) {
  Shape shape(graph.shape(input).size(), 1);
  shape[axis] = std::ssize(factors);
  const auto add_value = [&](Value value) {
    const auto has_name = [&](const Value& other) { return other.type.name == value.type.name; };
    while (llvm::any_of(graph.values, has_name)) value.type.name += "_";
    graph.values.push_back(std::move(value));
    return static_cast<ValueId>(graph.values.size() - 1);
  };
  const std::string name = graph.name(input);
  const ValueId constant = add_value({{name + "_scales", ElementType::Float32, shape},
                                      std::make_shared<const Tensor>(Tensor{ElementType::Float32, shape, factors})});
  const ValueId scaled = add_value({{name + "_scaled", ElementType::Float32, graph.shape(input)}});
  for (Node& node : graph.nodes) std::ranges::replace(node.inputs, input, scaled);
  graph.nodes.insert(graph.nodes.begin(), {graph.name(scaled), "Mul", op::Binary{Mul}, {input, constant}, scaled});
}

}  // namespace

Tensor undo_standardisation(const Graph& graph, ValueId input, const std::function<float()>& draw) {
  const std::vector<Undoing> chain = find_chain(graph, input);
  const TensorType& last = graph.values[chain.empty() ? input : chain.back().from].type;
  Tensor tensor{last.element, last.shape, std::vector<float>(element_count(last.shape))};
  std::ranges::generate(tensor.floats, draw);
  for (const Undoing& step : llvm::reverse(chain)) {
    std::vector<const Tensor*> operands = {&tensor};
    if (step.constant != nullptr) operands.push_back(step.constant);
    tensor = evaluate(step.operation, operands, graph.values[step.to].type);
    // A factor of zero has no inverse.
    std::ranges::replace_if(
        tensor.floats, [](float value) { return !std::isfinite(value); }, 0.0F);
  }
  return tensor;
}

std::vector<std::string> standardising_nodes(const Graph& graph, ValueId input) {
  std::vector<std::string> names;
  if (!is_standardised(graph, input)) return names;
  for (const Undoing& step : find_chain(graph, input)) names.push_back(graph.name(step.from));
  return names;
}

std::vector<std::vector<float>> scale_standardised_inputs(Graph& graph, const std::set<std::string>& names,
                                                          const Target& target) {
  const std::vector<std::optional<int>> wanted = wanted_channel_axes(graph, target.has(Capability::ComputedWeights));
  std::vector<std::vector<float>> factors;
  for (const ValueId id : graph.inputs) {
    factors.emplace_back();
    if (!names.contains(graph.name(id)) || graph.shape(id).empty() || !is_standardised(graph, id)) continue;
    const int axis = input_channel_axis(graph.shape(id), wanted[id]);
    factors.back() = choose_factors(graph, id, axis, target);
    multiply_input(graph, id, axis, factors.back());
  }
  return factors;
}

}  // namespace systola
