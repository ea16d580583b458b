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

/// What a network's values were on some samples.
struct Observations {
  int64_t samples = 0;
  std::vector<BufferObservation> buffers;
  /// For each layer and stage, the largest magnitude in each lane; at stage 0, that of the partial sums too.
  std::vector<std::vector<LaneValues>> stage_peaks;
};

/// Without samples only the constants are seen. Refuses samples that lead to an infinity or a NaN.
Observations observe(const TiledNetwork& network, const PortSamples& samples, const Grid& grid);

}  // namespace systola
