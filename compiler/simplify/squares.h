#pragma once

#include "graph/graph.h"

namespace systola {

/// pow(x, 2) becomes x * x where it lies between two products, so that it needs no host step. At the ends of a graph it
/// stays, because the host has the range for a square.
void multiply_inner_squares(Graph& graph);

/// Those at the ends too, for a model that may not use the host.
void multiply_all_squares(Graph& graph);

}  // namespace systola
