#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/graph/operations.h"
#include "runtime/tensor.h"

namespace systola {

/// An index into Graph::values.
using ValueId = int32_t;

struct Value {
  TensorType type;                         ///< the name is unique within a graph
  std::shared_ptr<const Tensor> constant;  ///< null for an input or a node's result
};

struct Node {
  std::string name;    ///< the ONNX node's, or one made from its first output
  std::string origin;  ///< the ONNX operator that it came from
  Operation operation;
  std::vector<ValueId> inputs;
  ValueId result = 0;
};

/// A network with static shapes. Every node comes after the nodes that it reads.
struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;

  const Shape& shape(ValueId id) const { return values[id].type.shape; }
  const std::string& name(ValueId id) const { return values[id].type.name; }
  const Tensor* constant(ValueId id) const { return values[id].constant.get(); }
};

/// One node a line.
std::string print_graph(const Graph& graph);

/// Throws an InternalError that shows the first node whose inputs, order or shapes are inconsistent.
void verify_graph(const Graph& graph);

}  // namespace systola
