#pragma once

#include "compiler/ir/geometry/runs.h"
#include "compiler/ir/structure.h"
#include "graph/graph.h"

namespace systola {

std::vector<ConvAxis> conv_axes(const Graph& graph, const Node& node);

/// count_macs for a Conv node.
int64_t count_conv_macs(const Graph& graph, const Node& node);

/// The pairs of pixels that each position of a kernel joins, in the order of the weights.
std::vector<Pairs> conv_positions(const std::vector<ConvAxis>& axes);

}  // namespace systola
