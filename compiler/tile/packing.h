#pragma once

#include <optional>
#include <vector>

#include "compiler/tile/conv_geometry.h"

namespace systola {

/// Moves taps of a convolution's kernel into its channels, along one axis. Position j of the packed input holds what
/// the first `fold` taps read for output j, so the next `fold` taps find theirs a few positions on. A fold of the whole
/// kernel is im2col, and one of the stride is space-to-depth.
struct AxisPacking {
  int64_t fold = 1;
  ConvAxis packed;  ///< the convolution that is left

  /// For each position of the packed input and each tap of the fold, the position that it copies, or -1 for padding.
  std::vector<int64_t> indices(const ConvAxis& original) const;
};

/// The sizes of a convolution that has one group.
struct ConvSizes {
  int64_t batch = 1;
  int64_t inputs = 1;
  int64_t outputs = 1;
  std::vector<ConvAxis> axes;
};

/// The packing of each axis that takes the fewest cycles and at most `most_vectors`; nothing if none gains much.
std::optional<std::vector<AxisPacking>> choose_packing(const ConvSizes& conv, int lanes, int64_t most_vectors);

/// The weights, in ONNX's layout, for an input whose channel (c * fold_0 + tap_0) * fold_1 + tap_1 ... is packed so.
Tensor pack_weights(const Tensor& weights, const std::vector<AxisPacking>& packing);

}  // namespace systola
