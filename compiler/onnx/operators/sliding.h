#pragma once

#include <vector>

#include "compiler/onnx/node_reader.h"

namespace systola::onnx_import {

/// How the kernel of a convolution or of pooling moves along one spatial axis.
struct SlidingAxis {
  int64_t size = 0;  ///< of the input
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  int64_t span() const { return (kernel - 1) * dilation + 1; }
};

/// Reads strides, dilations, pads and auto_pad; for a transposed convolution also output_padding and output_shape,
/// which end up in the pads.
std::vector<SlidingAxis> read_sliding(NodeReader& node, const Shape& input, const Shape& kernel, bool transposed);

/// Refuses a shape that has no batch, channels and at least one more axis.
size_t spatial_rank(const Shape& shape);

}  // namespace systola::onnx_import
