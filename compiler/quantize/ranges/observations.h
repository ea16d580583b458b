#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "arch/target.h"
#include "compiler/quantize/grid.h"
#include "compiler/quantize/lanes.h"
#include "compiler/quantize/ranges/bounds.h"
#include "graph/tensor.h"
#include "runtime/sample_stream.h"

namespace systola {

/// Each sample has one tensor for each input port.
using PortSamples = std::vector<std::vector<Tensor>>;

/// Scales leave room for inputs this many times as large as any sample.
constexpr float kHeadroom = 2;

struct BufferObservation {
  LaneValues peak;  ///< the largest magnitude
  LaneValues mean;
  LaneValues mean_square;
  int64_t count = 0;  ///< of the values seen in each lane
  /// The relative RMS error of storing it at a scale of 1. Only for ports and constants. For a stock input it is at
  /// least what the rounding of the inputs does to any output.
  double rounding_loss = 0;

  // The rest is only for inputs.
  LaneValues grain;                                 ///< the largest power of two that divided every value
  float bound = std::numeric_limits<float>::max();  ///< a range that no value can exceed
  bool reaches_bound = false;                       ///< as Bounds::is_tight
};

struct LayerObservation {
  LaneValues lowest_sum;
  LaneValues highest_sum;
  /// For each stage, as in TiledObserver, and as in Observations. On stock, stage 0 covers partial sums too.
  std::vector<LaneValues> loud_peaks;
};

/// What a network's values were on some samples.
struct Observations {
  int64_t samples = 0;
  std::vector<BufferObservation> buffers;
  /// For each buffer, its peak with the headroom: that many times the peak, or the peak on inputs that many times as
  /// large, unless such inputs throw the network far out of its usual range.
  BufferLanes loud_peaks;
  std::vector<LayerObservation> layers;
};

/// How many times the largest of `count` values the next may be, if all that is known is that they are few.
inline double doubt_after(int64_t count) { return 1 + 32 / std::sqrt(static_cast<double>(count)); }

/// With `lanes` ranked loudest first and `count` values seen in each, the rank of the one that any other may yet equal.
/// After a few values that is the loudest, and after a thousand the median.
inline size_t trusted_rank(size_t lanes, int64_t count) {
  constexpr size_t kAmpleCount = 1000;
  return std::min(static_cast<size_t>(count), kAmpleCount) * lanes / (2 * kAmpleCount);
}

/// Without samples only the constants are seen. The bounds may be left empty. Refuses samples that lead to an infinity
/// or a NaN.
Observations observe(const TiledNetwork& network, const SampleStream& samples, const std::vector<Bounds>& input_bounds,
                     const Target& target);

}  // namespace systola
