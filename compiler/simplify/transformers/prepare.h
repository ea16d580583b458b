#pragma once

#include "graph/graph.h"

namespace systola {

/// The origin of the nodes that prepare a mask, and of the one that adds it to the scores.
constexpr const char* kMaskOrigin = "Mask";

/// Rewrites a simplified graph for a core that runs attention and normalisation itself. Afterwards a mask is one finite
/// tensor, with kHiddenScore for what it hides, that is added to the scores just before their Softmax, and attention
/// goes head by head. Without `has_host`, masks that are not constant are left as they are.
void prepare_transformers(Graph& graph, bool has_host);

}  // namespace systola
