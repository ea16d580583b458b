#pragma once

#include "arch/architecture.h"
#include "compiler/ir/tiled_network.h"
#include "compiler/options.h"
#include "graph/graph.h"

namespace systola {

/// Turns the array's part of a partition into layers. The network has a port for each input and output of the graph,
/// in the same order. Refuses a tensor that cannot fit in DRAM0.
TiledNetwork lower(const Graph& graph, const Architecture& arch, Tune tune);

}  // namespace systola
