#pragma once

#include <optional>
#include <string>

#include "graph/graph.h"

namespace systola {

/// Why the array cannot run a node, as a clause such as "it divides by zero"; nothing if it can.
std::optional<std::string> array_obstacle(const Graph& graph, const Node& node);

}  // namespace systola
