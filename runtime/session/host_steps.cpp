#include "runtime/session/host_steps.h"

#include <utility>

#include "graph/interpreter.h"
#include "runtime/batch.h"

namespace systola {

NamedTensors name_tensors(const std::vector<TensorType>& types, std::vector<Tensor> tensors) {
  NamedTensors values;
  for (size_t i = 0; i < types.size(); ++i) values[types[i].name] = std::move(tensors.at(i));
  return values;
}

std::vector<Tensor> inputs_of(const Graph& graph, const NamedTensors& values) {
  std::vector<Tensor> inputs;
  inputs.reserve(graph.inputs.size());
  for (const ValueId id : graph.inputs) inputs.push_back(conform(values.at(graph.name(id)), graph.values[id].type));
  return inputs;
}

void run_on_host(const Graph& graph, NamedTensors& values) {
  std::vector<Tensor> outputs = interpret(graph, inputs_of(graph, values));
  for (size_t i = 0; i < outputs.size(); ++i) values[graph.name(graph.outputs[i])] = std::move(outputs[i]);
}

}  // namespace systola
