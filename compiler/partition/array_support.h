#pragma once

#include <optional>
#include <string>

#include "arch/target.h"
#include "graph/graph.h"

namespace systola {

/// Why the array cannot run a node, as a clause such as "it divides by zero"; nothing if it can.
std::optional<std::string> array_obstacle(const Graph& graph, const Node& node, const Target& target);

/// Whether the node takes a table that spans many doublings: a Softmax, a division by a tensor, Exp, a root or their
/// kin.
bool needs_wide_table(const Graph& graph, const Node& node);

}  // namespace systola
