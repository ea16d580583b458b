#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace systola {

enum class Side : uint8_t { Before, Array, After };

/// For each value, where the node that computes it runs. Inputs and constants count as Before.
using Sides = std::vector<Side>;

/// See partition for the rules and the refusals.
Sides assign_sides(const Graph& graph, bool host_ops);

/// For each value, the node that computes it, or null.
std::vector<const Node*> find_producers(const Graph& graph);

/// A Reshape or a Transpose.
bool only_reorders(const Node& node);

/// A Unary, or a Binary with a constant.
bool maps_each_element(const Graph& graph, const Node& node);

}  // namespace systola
