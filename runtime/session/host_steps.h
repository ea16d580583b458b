#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace systola {

/// How tensors pass from one step of a run to the next.
using NamedTensors = std::map<std::string, Tensor>;

NamedTensors name_tensors(const std::vector<TensorType>& types, std::vector<Tensor> tensors);

/// The graph's inputs, in its order and of its types.
std::vector<Tensor> inputs_of(const Graph& graph, const NamedTensors& values);

/// Evaluates the graph on the host, and adds its outputs to the values.
void run_on_host(const Graph& graph, NamedTensors& values);

}  // namespace systola
