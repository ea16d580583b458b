#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/operations.h"
#include "graph/tensor.h"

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

/// A network whose shapes are static, except as graph/run_time_sizes.h says. Every node comes after the nodes that it
/// reads. All floating types compute in float32 and mix freely: the difference matters only at the inputs and outputs.
struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<std::string> class_names;  ///< if the model's file lists them

  const Shape& shape(ValueId id) const { return values[id].type.shape; }
  const std::string& name(ValueId id) const { return values[id].type.name; }
  const Tensor* constant(ValueId id) const { return values[id].constant.get(); }
};

/// For each value, how often nodes and the graph's outputs read it.
std::vector<int> count_readers(const Graph& graph);

/// Drops the nodes and values that no output depends on, and renumbers the rest. Inputs stay.
void remove_unused(Graph& graph);

/// One node a line.
std::string print_graph(const Graph& graph);

/// For Graphviz.
std::string graph_to_dot(const Graph& graph);

/// Such as "Conv" or "Sigmoid".
std::string operation_name(const Operation& operation);

/// Throws an InternalError that shows the first node whose inputs, order or shapes are inconsistent.
void verify_graph(const Graph& graph);

}  // namespace systola
