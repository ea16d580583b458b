#pragma once

#include <string>
#include <vector>

#include "arch/target.h"
#include "compiler/quantize/ranges/ranges.h"

namespace systola {

/// The scale that suits a buffer, and what any other would cost.
struct ScalePlan {
  LaneValues scale;
  bool is_fixed = false;  ///< otherwise the layer that stores it may take a larger one, or on stock a smaller
  LaneValues least;       ///< below which something overflows; empty unless there is noise to weigh

  /// Rounding adds storage_noise * s^2 + weight_noise / s^2 for each lane of scale s to the relative variance of the
  /// layers that read the buffer: a larger scale makes its own steps coarser, and the weights that read it larger.
  /// Empty when fixed, and on extended hardware, whose weights have scales of their own.
  LaneValues storage_noise;
  LaneValues weight_noise;

  double noise(const LaneValues& scales) const;
};

/// One plan for each buffer. Without PackedPorts a port keeps a scale of 1 where it can, and earns a warning where it
/// cannot; an input that is too loud for its weights gets a layer that shrinks it, which `ranges` then covers too.
std::vector<ScalePlan> plan_buffer_scales(TiledNetwork& network, const Observations& seen, Ranges& ranges,
                                          const Target& target, std::vector<std::string>& warnings);

}  // namespace systola
