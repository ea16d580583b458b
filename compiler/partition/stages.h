#pragma once

// What the parts of `partition` share.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "arch/target.h"
#include "graph/graph.h"

namespace systola {

/// For each value, the stage that computes it. Stages run in order: the even ones on the host, and the odd ones on the
/// array. Inputs and constants are at stage 0.
using Stages = std::vector<int>;

inline bool is_array_stage(int stage) { return stage % 2 == 1; }

/// A flag for each value.
using Marks = std::vector<bool>;

template <typename Predicate>
Marks mark_results(const Graph& graph, Predicate predicate) {
  Marks marks(graph.values.size());
  for (const Node& node : graph.nodes) marks[node.result] = predicate(node);
  return marks;
}

inline bool reads_any(const Node& node, const Marks& marks) {
  return std::ranges::any_of(node.inputs, [&](ValueId id) { return marks[id]; });
}

Marks with_descendants(const Graph& graph, Marks marks);
Marks with_ancestors(const Graph& graph, Marks marks);

/// The products, and whatever lies on a path from one to another.
Marks mark_middle(const Graph& graph);

/// A Reshape or a Transpose.
bool only_reorders(const Node& node);

/// One of those, a Take or a Concat.
bool only_moves(const Node& node);

/// A Unary, or a Binary with a constant.
bool maps_each_element(const Graph& graph, const Node& node);

/// Three stages, so that the array runs one program. `wanted` nodes go to the host unless they lie in the middle.
/// Refuses a node there that the array cannot run, or one anywhere unless `may_use_host`.
Stages stages_at_ends(const Graph& graph, const Marks& wanted, const Target& target, bool may_use_host);

/// The stages that take the least time, by the estimates of costs.h. `on_host` nodes go to the host, and all other
/// products to the array.
Stages fastest_stages(const Graph& graph, const Marks& on_host, const Target& target);

/// The nodes that the array could run, but whose rounding a host operator would make into a wrong answer: those that
/// lead up to a logarithm or a division, those that mask the scores of a Softmax, and those that lie between a tensor
/// and its comparison with itself. An array with wide tables keeps its Softmaxes and its statistics, and leaves the
/// host their masks, the logarithms, the divisions by what may pass zero, and all but the norms before or after the
/// products.
Marks mark_delicate(const Graph& graph, const Marks& host_only);

}  // namespace systola
