#pragma once

#include "graph/graph.h"

namespace systola {

/// Removes what computes nothing or is computed twice, merges chains of layout changes, folds zero padding into
/// convolutions, and recognises the activations that exporters spell out in primitives. Inputs and outputs keep their
/// names, types and order; other values are renumbered.
void simplify(Graph& graph);

}  // namespace systola
