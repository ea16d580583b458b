#pragma once

// Rough cycles for the layers of a network whose tensors hold several pixels in a vector. They only rank packings.

#include "arch/target.h"
#include "compiler/partition/pixels/band.h"
#include "compiler/partition/pixels/roles.h"

namespace systola {

/// The slots on the two sides of a convolution.
struct ConvEnds {
  const Slot& input;
  const Slot& result;
  bool is_from_host = false;  ///< pack_inputs may then fold taps into the input's channels
};

/// Infinite if the convolution cannot join these packings.
double conv_cycles(const ConvShapes& conv, ConvEnds ends, Phases phases, const Target& target);

/// For the layer that packs a slot that is not made so, or unpacks one that is read plain; 0 if there is none.
double repacking_cycles(const Shape& shape, const Slot& slot, int axis, int64_t phases, const Target& target);

/// For a node that Sums a tensor of this shape.
double summing_cycles(const Shape& shape, int axis, int64_t phases, const Target& target);

/// For a node that Follows, with the copies that bring its operands into the right lanes.
double following_cycles(const Graph& graph, const Node& node, const NodeRole& role, const Roles& roles, int64_t phases,
                        const Target& target);

}  // namespace systola
