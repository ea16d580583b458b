#pragma once

#include <functional>
#include <vector>

#include "graph/graph.h"

namespace systola {

/// Evaluates one operation in float32, or in integers for integer tensors.
Tensor evaluate(const Operation& operation, const std::vector<const Tensor*>& inputs, const TensorType& result);

/// Sees a node's operands and result, and may change the result.
using NodeHook = std::function<void(const Node& node, const std::vector<const Tensor*>& operands, Tensor& result)>;

/// Evaluates a graph on tensors in the order of its inputs, and gives its outputs.
std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& inputs, const NodeHook& hook = {});

}  // namespace systola
