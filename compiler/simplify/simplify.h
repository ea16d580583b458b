#pragma once

#include <set>
#include <string>

#include "graph/graph.h"

namespace systola {

/// Removes what computes nothing or is computed twice, merges chains of layout changes, folds zero padding into
/// convolutions, and recognises the activations that exporters spell out in primitives. Inputs and outputs keep their
/// names, types and order; other values are renumbered.
///
/// The rounding of a quantizer of 7 bits or more is dropped, unless a coarser step follows it or its result is named
/// in `kept_roundings`.
void simplify(Graph& graph, const std::set<std::string>& kept_roundings = {});

}  // namespace systola
