#pragma once

// A convolution between tensors that hold several pixels in a vector.
//
// Packed by P along a spatial axis, [B, C, L, ...] becomes [B, P * C, L / P, ...]: channel p * C + c of position j is
// channel c of position j * P + p. Such a p is called a phase. With the phases outermost, a block holds few of them, so
// most of the tiles beside the band of weights are zero.

#include <optional>
#include <vector>

#include "compiler/ir/geometry/conv_geometry.h"

namespace systola {

/// How many pixels share a vector on each side of a convolution, and the axis of the tensors that they follow.
struct Phases {
  int axis = 2;
  int64_t in = 1;
  int64_t out = 1;
};

struct BandedConv {
  /// One tap of the original kernel, as it joins two phases.
  struct Link {
    int64_t tap = 0;
    int64_t position = 0;  ///< in the new kernel
    int64_t in_phase = 0;
    int64_t out_phase = 0;
  };

  Phases phases;
  ConvShapes shapes;  ///< with one group
  std::vector<Link> links;
};

Shape with_packed_pixels(Shape shape, int axis, int64_t phases);

/// The convolution that changes nothing, or with `repeats` repeats each position along `axis` that many times.
ConvShapes copying_conv(const Shape& input, int axis, int64_t repeats = 1);

/// The same map between packed tensors. Where the packing outweighs the stride, an ordinary convolution becomes a
/// transposed one, or the reverse. Nothing if it is no convolution at all.
std::optional<BandedConv> band_conv(const ConvShapes& conv, Phases phases);

/// Both kinds of weights are in ONNX's layout.
Tensor band_weights(const ConvShapes& conv, const Tensor& weights, const BandedConv& banded);

}  // namespace systola
