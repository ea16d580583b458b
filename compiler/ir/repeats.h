#pragma once

#include <vector>

#include "compiler/ir/tiled_network.h"

namespace systola {

/// A layer's running value: stage 0 is the contraction's sums, and stage k + 1 follows step k.
struct LayerStage {
  int layer = 0;
  int stage = 0;
};

/// Sets of values that play the same part in different uses of the same weights, such as the hidden states of an
/// unrolled LSTM. Each set has two or more members, all of the same number of blocks.
struct Repeats {
  std::vector<std::vector<LayerStage>> stages;
  std::vector<std::vector<BufferId>> buffers;
};

/// Layers repeat each other if they have the same weights, or have none and follow layers that repeat each other. It
/// looks at the layers alone, so it does not matter which operator was unrolled, or whether any was.
Repeats find_repeats(const TiledNetwork& network);

}  // namespace systola
