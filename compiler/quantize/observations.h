#pragma once

#include <vector>

#include "compiler/quantize/grid.h"
#include "compiler/quantize/lanes.h"
#include "runtime/tensor.h"

namespace systola {

/// Each sample has one tensor for each input port.
using PortSamples = std::vector<std::vector<Tensor>>;

struct BufferObservation {
  LaneValues peak;  ///< the largest magnitude
  LaneValues mean;
  LaneValues mean_square;
  int64_t count = 0;  ///< of the values seen in each lane
  /// The relative RMS error of storing it at a scale of 1. Only for ports and constants.
  double rounding_loss = 0;
};

struct LayerObservation {
  /// For each stage, as in TiledObserver, the extremes of each lane.
  std::vector<LaneValues> lows;
  std::vector<LaneValues> highs;
  LaneValues partial_peak;  ///< the largest magnitude of its sums on the way

  float peak(size_t stage, size_t lane) const { return std::max(-lows[stage][lane], highs[stage][lane]); }
};

/// What a network's values were on some samples.
struct Observations {
  int64_t samples = 0;
  std::vector<BufferObservation> buffers;
  std::vector<LayerObservation> layers;
};

/// Without samples only the constants are seen. Refuses samples that lead to an infinity or a NaN.
Observations observe(const TiledNetwork& network, const PortSamples& samples, const Grid& grid);

}  // namespace systola
