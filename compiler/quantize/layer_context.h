#pragma once

#include <vector>

#include "arch/target.h"
#include "compiler/ir/machine_network.h"
#include "compiler/options.h"
#include "compiler/quantize/ranges/buffer_scales.h"

namespace systola {

/// What is known when one layer is turned into the machine's terms.
struct LayerContext {
  const Target& target;
  const TiledLayer& layer;
  int channels;
  const Ranges& ranges;
  const std::vector<LaneValues>& stages;  ///< the layer's own ranges
  const std::vector<ScalePlan>& plans;
  BufferLanes& scales;  ///< of the buffers so far; each Store adds its own

  size_t width() const { return stages[0].size(); }

  /// What one unit of a Combine's stored operand adds to the model's value.
  LaneValues operand_scale(const step::Combine& combine) const {
    return operand_lanes(combine, layer.outline, target.array_size, scales);
  }
};

struct QuantizedLayer {
  MachineLayer layer;      ///< without its outline
  double weight_loss = 0;  ///< as in RoundedWeights
};

/// Sums in the data type itself, and SIMD passes for the steps, on two planes at most unless more are to spare.
QuantizedLayer quantize_stock_layer(const LayerContext& context);

/// Exact sums of weights that fill the type, and a Drain for each Store. The layer has been through split_for_drains.
QuantizedLayer quantize_extended_layer(const LayerContext& context);

}  // namespace systola
