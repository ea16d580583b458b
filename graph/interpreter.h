#pragma once

#include <vector>

#include "graph/graph.h"

namespace systola {

/// Evaluates one operation in float32, or in integers for integer tensors.
Tensor evaluate(const Operation& operation, const std::vector<const Tensor*>& inputs, const TensorType& result);

/// Evaluates a graph on tensors in the order of its inputs, and gives its outputs.
std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& inputs);

}  // namespace systola
