#pragma once

#include "arch/target.h"
#include "compiler/ir/tiled_network.h"
#include "compiler/options.h"
#include "graph/graph.h"

namespace systola {

/// Turns the array's part of a partition into layers. The network has a port for each input and output of the graph,
/// in the same order. Refuses a tensor that cannot fit in DRAM0.
TiledNetwork lower(const Graph& graph, const Target& target);

/// The first half of `lower`: the plainest layers for each operation, before any pass.
TiledNetwork lower_operations(const Graph& graph, const Target& target);

}  // namespace systola
