#pragma once

#include "compiler/quantize/ranges/ranges.h"

namespace systola {

/// The range of a layer's sums, from samples and from the `ranges` of the buffers that it reads. It covers what was
/// seen and what the weights make likely, `caution` times over.
LaneValues measured_sum_range(const TiledLayer& layer, int lanes, const LayerObservation& seen, int64_t samples,
                              const Ranges& ranges, float caution);

}  // namespace systola
