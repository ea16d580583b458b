#pragma once

#include <vector>

#include "arch/target.h"
#include "compiler/quantize/ranges/observations.h"

namespace systola {

/// The magnitude that each lane must be able to hold. It is never zero.
struct Ranges {
  /// Otherwise they are bounds, cut off at what a scale of 1 holds, and tell nothing about typical values.
  bool are_measured = false;
  BufferLanes buffers;
  /// For each layer and stage, as in TiledObserver.
  std::vector<std::vector<LaneValues>> stages;

  /// For each buffer when measured, else empty. Both allow for how little the samples may have shown.
  BufferLanes mean_squares;
  BufferLanes means;
};

/// A range is symmetric about zero, so a channel that was negative in every sample still has room after a Relu.
Ranges estimate_ranges(const TiledNetwork& network, const Observations& seen, const Target& target);

}  // namespace systola
