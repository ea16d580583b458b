#include "graph/interpreter.h"

#include <exception>

#include "graph/kernels/kernels.h"
#include "graph/run_time_sizes.h"
#include "support/error.h"

namespace systola {
namespace {

void check_input(const TensorType& type, const Tensor& tensor) {
  if (!fits_shape(tensor.shape, type.shape) || is_floating(tensor.element) != is_floating(type.element)) {
    refuse("input '{}' must be {} {}, not {} {}", type.name, to_string(type.element), to_string(type.shape),
           to_string(tensor.element), to_string(tensor.shape));
  }
}

Tensor evaluate_node(const Graph& graph, const Node& node, const std::vector<const Tensor*>& operands) {
  const TensorType& type = graph.values[node.result].type;
  try {
    // A static result has been checked against only as much of its inputs' shapes as was known.
    if (has_run_time_size(graph, node.inputs)) actual_shape(node.operation, operands, type);
    return evaluate(node.operation, operands, type);
  } catch (const UserError& error) {
    refuse("node '{}' ({}): {}", node.name, node.origin, error.what());
  }
}

/// The values of one run. A node that refuses its inputs may lie in a branch that is not chosen, so its refusal is kept
/// in place of its result, and thrown by whatever needs that.
class Values {
 public:
  Values(const Graph& graph, const std::vector<Tensor>& inputs)
      : graph_(graph), values_(graph.values.size()), results_(values_.size()), refusals_(values_.size()) {
    for (ValueId id = 0; id < std::ssize(values_); ++id) values_[id] = graph.constant(id);
    for (size_t i = 0; i < inputs.size(); ++i) {
      check_input(graph.values[graph.inputs[i]].type, inputs[i]);
      values_[graph.inputs[i]] = &inputs[i];
    }
  }

  const Tensor& at(ValueId id) const {
    if (refusals_[id]) std::rethrow_exception(refusals_[id]);
    return *values_[id];
  }

  void compute(const Node& node, const NodeHook& hook) {
    try {
      const std::vector<const Tensor*> operands = operands_of(node);
      results_[node.result] = evaluate_node(graph_, node, operands);
      if (hook) hook(node, operands, results_[node.result]);
      values_[node.result] = &results_[node.result];
    } catch (const UserError&) {
      refusals_[node.result] = std::current_exception();
    }
  }

  /// A Reshape that is the last to read a result takes over its memory. Gives whether this node is one.
  bool reshape_in_place(const Node& node, const std::vector<int>& readers) {
    if (!std::holds_alternative<op::Reshape>(node.operation) || has_run_time_size(graph_, node)) return false;
    const ValueId id = node.inputs[0];
    if (readers[id] != 1 || !owns(id)) return false;
    Tensor& result = results_[node.result] = std::move(results_[id]);
    result.element = graph_.values[node.result].type.element;
    result.shape = graph_.shape(node.result);
    values_[node.result] = &result;
    return true;
  }

  /// For the last reader.
  Tensor take(ValueId id) { return owns(id) ? std::move(results_[id]) : Tensor(at(id)); }

  void release(ValueId id) { results_[id] = {}; }

 private:
  bool owns(ValueId id) const { return values_[id] == &results_[id]; }

  std::vector<const Tensor*> operands_of(const Node& node) const {
    if (std::holds_alternative<op::Choose>(node.operation)) {
      const Tensor& condition = at(node.inputs[0]);
      const Tensor& chosen = at(node.inputs[condition.integers[0] != 0 ? 1 : 2]);
      return {&condition, &chosen, &chosen};
    }
    std::vector<const Tensor*> operands;
    operands.reserve(node.inputs.size());
    for (const ValueId id : node.inputs) operands.push_back(&at(id));
    return operands;
  }

  const Graph& graph_;
  std::vector<const Tensor*> values_;
  std::vector<Tensor> results_;
  std::vector<std::exception_ptr> refusals_;
};

}  // namespace

Tensor evaluate(const Operation& operation, const std::vector<const Tensor*>& inputs, const TensorType& result) {
  Tensor tensor{result.element, result.shape, {}, {}};
  if (has_run_time_size(tensor.shape)) tensor.shape = actual_shape(operation, inputs, result);
  if (!has_run_time_size(tensor.shape)) {
    if (tensor.size() == 0 && !std::holds_alternative<op::Require>(operation)) return tensor;
    with_storage(tensor.element, [&](auto data) { (tensor.*data).resize(tensor.size()); });
  }
  std::visit([&](const auto& op) { kernel::run(op, inputs, tensor); }, operation);
  return tensor;
}

std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& inputs, const NodeHook& hook) {
  if (inputs.size() != graph.inputs.size()) {
    refuse("the graph has {} input(s), but {} were given", graph.inputs.size(), inputs.size());
  }
  Values values(graph, inputs);
  std::vector<int> readers = count_readers(graph);
  for (const Node& node : graph.nodes) {
    if (hook || !values.reshape_in_place(node, readers)) values.compute(node, hook);
    for (const ValueId id : node.inputs) {
      if (--readers[id] == 0) values.release(id);
    }
  }

  std::vector<Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const ValueId id : graph.outputs)
    outputs.push_back(--readers[id] == 0 ? values.take(id) : Tensor(values.at(id)));
  return outputs;
}

}  // namespace systola
