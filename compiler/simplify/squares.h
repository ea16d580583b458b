#pragma once

#include "graph/graph.h"

namespace systola {

/// pow(x, 2) becomes x * x where it lies between two products, and so cannot run on the host. At the ends of a graph it
/// stays, because the host has the range for a square.
void multiply_inner_squares(Graph& graph);

}  // namespace systola
