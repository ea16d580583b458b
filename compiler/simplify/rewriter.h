#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "graph/builder.h"
#include "graph/node_set.h"

namespace systola {

/// A node that is about to be added. Its inputs are rewritten already.
struct PendingNode {
  Operation operation;
  std::vector<ValueId> inputs;
  TensorType type;
};

class Rewriter;

/// Gives a value equal to the node's result, or nothing to leave the node as it is.
using Rewritten = std::optional<ValueId>;
using Rule = Rewritten (*)(Rewriter&, const PendingNode&);

/// Copies a graph node by node, offering each to the rules, and never adds the same node twice. Rules only look back
/// and add nodes, so they need not ask who else reads a value, and one walk is enough.
class Rewriter {
 public:
  static Graph rewrite(const Graph& graph, std::span<const Rule> rules, const std::set<std::string>& kept_roundings);

  /// Adds a node, or what the rules make of it. See infer_result for `stated`.
  ValueId emit(Operation operation, std::vector<ValueId> inputs, const TensorType& stated = {});

  /// Adds an earlier node again with other inputs, under its own name and origin, so that reports still show its layer.
  ValueId emit_as(const Node& earlier, std::vector<ValueId> inputs, const TensorType& stated);

  /// For constants. Nodes go through `emit`.
  GraphBuilder& builder() { return builder_; }
  const Graph& graph() const { return builder_.graph(); }

  /// Gives the nodes that follow another origin than the one being rewritten.
  void set_origin(std::string origin) {
    origin_ = std::move(origin);
    builder_.label(node_name_, origin_);
  }

  /// The operation that computes a value, if it is of this kind. It lasts until the next node is added.
  template <typename Op>
  const Op* produced_by(ValueId id) const {
    const Node* node = builder_.producer(id);
    return node == nullptr ? nullptr : std::get_if<Op>(&node->operation);
  }

  /// An input of the node that computes a value.
  ValueId operand(ValueId id, size_t index = 0) const { return builder_.producer(id)->inputs[index]; }

  /// The number that fills a constant, if one does.
  std::optional<double> uniform_value(ValueId id) const { return uniform_[id]; }

  /// Whether the Quantize that computes a value must stay.
  bool keeps_rounding(ValueId id) const { return kept_roundings_.contains(graph().name(id)); }

 private:
  Rewriter(std::span<const Rule> rules, const std::set<std::string>& kept_roundings)
      : rules_(rules), kept_roundings_(kept_roundings) {}

  ValueId add_once(PendingNode node);
  void note_constants();

  std::span<const Rule> rules_;
  const std::set<std::string>& kept_roundings_;
  GraphBuilder builder_;
  std::string node_name_;
  std::string origin_;
  int depth_ = 0;
  NodeSet added_;
  std::vector<std::optional<double>> uniform_;
};

}  // namespace systola
