#pragma once

#include <vector>

#include "graph/graph.h"

namespace systola {

/// For each value, its node, or null for an input or a constant.
inline std::vector<const Node*> find_producers(const Graph& graph) {
  std::vector<const Node*> producers(graph.values.size());
  for (const Node& node : graph.nodes) producers[node.result] = &node;
  return producers;
}

}  // namespace systola
