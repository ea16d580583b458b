#pragma once

#include "graph/graph.h"

namespace systola {

/// The origin of the nodes that prepare a mask, and of the one that adds it to the scores.
constexpr const char* kMaskOrigin = "Mask";

/// What a mask holds in place of minus infinity. It swallows any score, and sums of it are still finite.
constexpr float kMasked = -1e12F;

/// Rewrites a simplified graph for a core that runs attention and normalisation itself. Afterwards a mask is one finite
/// tensor that is added to the scores just before their Softmax, and attention goes head by head. Without `has_host`,
/// masks that are not constant are left as they are.
void prepare_transformers(Graph& graph, bool has_host);

}  // namespace systola
