#include "graph/interpreter.h"

#include "graph/kernels/kernels.h"
#include "support/error.h"

namespace systola {
namespace {

void check_input(const TensorType& type, const Tensor& tensor) {
  if (tensor.shape != type.shape || is_floating(tensor.element) != is_floating(type.element)) {
    refuse("input '{}' must be {} {}, not {} {}", type.name, to_string(type.element), to_string(type.shape),
           to_string(tensor.element), to_string(tensor.shape));
  }
}

Tensor evaluate_node(const Graph& graph, const Node& node, const std::vector<const Tensor*>& values) {
  std::vector<const Tensor*> operands;
  operands.reserve(node.inputs.size());
  for (const ValueId id : node.inputs) operands.push_back(values[id]);
  try {
    return evaluate(node.operation, operands, graph.values[node.result].type);
  } catch (const UserError& error) {
    refuse("node '{}' ({}): {}", node.name, node.origin, error.what());
  }
}

}  // namespace

Tensor evaluate(const Operation& operation, const std::vector<const Tensor*>& inputs, const TensorType& result) {
  Tensor tensor{result.element, result.shape, {}, {}};
  if (tensor.size() == 0) return tensor;
  with_storage(tensor.element, [&](auto data) { (tensor.*data).resize(tensor.size()); });
  std::visit([&](const auto& op) { kernel::run(op, inputs, tensor); }, operation);
  return tensor;
}

std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& inputs) {
  if (inputs.size() != graph.inputs.size()) {
    refuse("the graph has {} input(s), but {} were given", graph.inputs.size(), inputs.size());
  }
  std::vector<const Tensor*> values(graph.values.size());
  for (ValueId id = 0; id < std::ssize(values); ++id) values[id] = graph.constant(id);
  for (size_t i = 0; i < inputs.size(); ++i) {
    check_input(graph.values[graph.inputs[i]].type, inputs[i]);
    values[graph.inputs[i]] = &inputs[i];
  }

  std::vector<int> readers = count_readers(graph);
  std::vector<Tensor> results(values.size());
  for (const Node& node : graph.nodes) {
    results[node.result] = evaluate_node(graph, node, values);
    values[node.result] = &results[node.result];
    for (const ValueId id : node.inputs) {
      if (--readers[id] == 0) results[id] = {};
    }
  }

  std::vector<Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const ValueId id : graph.outputs) outputs.push_back(*values[id]);
  return outputs;
}

}  // namespace systola
