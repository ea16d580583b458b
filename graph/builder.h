#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "graph/node_set.h"

namespace systola {

/// A few bytes of a model can ask for any amount of folding, so its memory and its work have limits.
inline constexpr int64_t kMaxDerivedBytes = int64_t{1} << 30;
inline constexpr int64_t kMaxFoldingSteps = int64_t{1} << 32;

/// Builds a graph node by node. It infers each result's type, refuses inputs that do not suit an operation, and
/// evaluates at once a node whose inputs are all constants.
class GraphBuilder {
 public:
  ValueId input(const std::string& name, Shape shape, ElementType element = ElementType::Float32);
  ValueId constant(Tensor tensor);
  ValueId constant(std::shared_ptr<const Tensor> tensor);
  ValueId constant(Shape shape, std::vector<float> values);

  /// See infer_result for `stated`.
  ValueId add(Operation operation, std::vector<ValueId> inputs, const TensorType& stated = {});

  /// Empty strides and dilations are ones, and empty pads zeros. A transposed convolution's pads crop its result.
  ValueId conv(op::Conv conv, std::vector<ValueId> inputs, Shape pads_after = {});
  ValueId unary(op::UnaryFunction function, ValueId x, float alpha = 0, float beta = 0);
  ValueId relu(ValueId x);
  ValueId binary(op::BinaryFunction function, ValueId left, ValueId right);

  // These three give x itself where it would not change.
  ValueId reshape(ValueId x, Shape shape);
  ValueId transpose(ValueId x, std::vector<int> permutation);
  ValueId cast(ValueId x, ElementType element);

  /// Makes x the next output. It takes the name if one is given; an input, or a value that is an output already, is
  /// copied first. `element` may choose another floating type.
  void output(ValueId x, const std::string& name = "", std::optional<ElementType> element = {});

  /// Counts memory that is about to be taken for a folded constant or a table of indices, and refuses to pass
  /// kMaxDerivedBytes in all.
  void reserve(int64_t count, int64_t bytes_each);

  /// Gives the nodes and values that follow their name and origin. Without it they are named after their operations.
  void label(std::string name, std::string origin);

  /// Renames a value. Where the name is taken, it gets a number.
  void rename(ValueId id, const std::string& name);

  /// Null for an input or a constant. Adding a node moves the others.
  const Node* producer(ValueId id) const { return producers_[id] < 0 ? nullptr : &graph_.nodes[producers_[id]]; }

  const Graph& graph() const { return graph_; }
  /// A copy, since adding a node moves the values. Refuses a shape with a run-time size, so that code which is written
  /// for static shapes never computes with one; graph().shape gives any.
  Shape shape(ValueId id) const;
  int rank(ValueId id) const { return static_cast<int>(graph_.shape(id).size()); }
  ElementType element(ValueId id) const { return graph_.values[id].type.element; }

  Graph finish() { return std::move(graph_); }

 private:
  ValueId fold(Operation operation, std::vector<ValueId> inputs, const TensorType& type);
  ValueId add_value(TensorType type, std::shared_ptr<const Tensor> constant);
  std::string unique_name(const std::string& wanted, ValueId id);

  Graph graph_;
  std::string name_;
  std::string origin_;
  std::unordered_map<std::string, ValueId> named_;
  std::vector<bool> is_port_;
  std::vector<int> producers_;
  NodeSet folded_;  ///< so that the turns of a loop share the weights that each of them prepares
  int64_t derived_bytes_ = 0;
  int64_t folding_steps_ = 0;
};

}  // namespace systola
