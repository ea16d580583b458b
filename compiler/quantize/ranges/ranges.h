#pragma once

#include <vector>

#include "arch/target.h"
#include "compiler/quantize/ranges/observations.h"

namespace systola {

/// The magnitude that each lane must be able to hold. It is never zero.
struct Ranges {
  /// Otherwise they are bounds, cut off at the ceilings, and tell nothing about typical values.
  bool are_measured = false;
  BufferLanes buffers;
  /// For each layer and stage, as in TiledObserver.
  std::vector<std::vector<LaneValues>> stages;

  /// What each buffer is assumed to fit in without samples: what a scale of 1 holds, or more if it comes from an input
  /// that is known to be louder and nothing on the way has made it quieter.
  std::vector<float> ceilings;

  /// For each buffer when measured, else empty. Both allow for how little the samples may have shown.
  BufferLanes mean_squares;
  BufferLanes means;
  /// Noise of variance 1 in a lane is this part of the variance that its whole buffer passes on. Empty unless measured.
  BufferLanes sensitivities;
};

/// A range is symmetric about zero, so a channel that was negative in every sample still has room after a Relu.
Ranges estimate_ranges(const TiledNetwork& network, const Observations& seen, const Target& target);

}  // namespace systola
