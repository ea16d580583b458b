#pragma once

#include <string>
#include <vector>

#include "arch/target.h"
#include "compiler/ir/machine_network.h"
#include "compiler/ir/tiled_network.h"
#include "compiler/options.h"
#include "compiler/quantize/ranges/bounds.h"
#include "graph/tensor.h"

namespace systola {

struct Quantized {
  /// Its first buffers are those of the tiled network, in order.
  MachineNetwork network;
  std::vector<std::string> warnings;
  /// For each buffer, the real value of a lane over the stored one.
  std::vector<LaneValues> scales;
  /// For each layer, the RMS of its weights' rounding errors over that of the weights.
  std::vector<double> weight_losses;
};

/// Turns real numbers and steps into the machine's scalars and actions. Each sample has one tensor for each input
/// port; with samples the scales are fitted to the values that they produce, and without, to the weights and to any
/// bounds, of which there is one for each input port or none at all.
Quantized quantize(TiledNetwork network, const Target& target, const SampleStream& port_samples,
                   const std::vector<Bounds>& input_bounds = {});

}  // namespace systola
