#pragma once

#include <vector>

#include "arch/target.h"
#include "compiler/quantize/grid.h"
#include "compiler/quantize/lanes.h"
#include "graph/tensor.h"

namespace systola {

/// Each sample has one tensor for each input port.
using PortSamples = std::vector<std::vector<Tensor>>;

/// Scales leave room for inputs this many times as large as any sample.
constexpr float kHeadroom = 2;

struct BufferObservation {
  LaneValues peak;  ///< the largest magnitude
  /// The same with the headroom: that many times the peak, or the peak on inputs that many times as large.
  LaneValues loud_peak;
  LaneValues mean;
  LaneValues mean_square;
  int64_t count = 0;  ///< of the values seen in each lane
  /// The relative RMS error of storing it at a scale of 1. Only for ports and constants. For a stock input it is at
  /// least what the rounding of the inputs does to any output.
  double rounding_loss = 0;
};

struct LayerObservation {
  LaneValues lowest_sum;
  LaneValues highest_sum;
  /// For each stage, as in TiledObserver, and as in BufferObservation. On stock, stage 0 covers partial sums too.
  std::vector<LaneValues> loud_peaks;
};

/// What a network's values were on some samples.
struct Observations {
  int64_t samples = 0;
  std::vector<BufferObservation> buffers;
  std::vector<LayerObservation> layers;
};

/// Without samples only the constants are seen. Refuses samples that lead to an infinity or a NaN.
Observations observe(const TiledNetwork& network, const PortSamples& samples, const Target& target);

}  // namespace systola
