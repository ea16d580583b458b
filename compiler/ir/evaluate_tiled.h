#pragma once

#include <functional>
#include <span>
#include <vector>

#include "compiler/ir/tiled_network.h"
#include "graph/tensor.h"

namespace systola {

/// The real values of a buffer or of a layer: lane j of pixel p of block b is at (b * pixels + p) * N + j.
using Table = std::vector<float>;

/// Lets a caller look at every value of an evaluation. Any member may be empty.
struct TiledObserver {
  /// A buffer, once it is complete: a constant, an input, or what a Store filled.
  std::function<void(BufferId buffer, const Table& values)> buffer;
  /// A layer's running value. Stage 0 is the contraction's sums, if it has one, and stage k + 1 follows step k.
  std::function<void(int layer, int stage, const Table& values)> stage;
  /// For each lane of a contraction, the largest magnitude that its sums reached on the way. It costs time.
  std::function<void(int layer, const LaneValues& peaks)> partial_sums;
  /// The values that an input or a stored buffer is to hold in place of its own, or null.
  std::function<const Table*(BufferId buffer)> replacement;
};

/// Evaluates a network in float32 on one tensor for each input port, and gives one for each output port.
std::vector<Tensor> evaluate_tiled(const TiledNetwork& network, const std::vector<Tensor>& inputs,
                                   const TiledObserver& observer = {});

}  // namespace systola
