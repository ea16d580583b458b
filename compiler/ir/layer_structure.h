#pragma once

// What a target asks of a layer's structures before it chooses how to run them.

#include <string>
#include <vector>

#include "compiler/ir/tiled_network.h"

namespace systola {

/// Dense, Grouped or Depthwise.
StructureKind kind_of_groups(int64_t groups, int64_t group_inputs);

bool is_pooling(StructureKind kind);

/// A weight that is not zero. The tap tells its position in the kernel.
struct Weight {
  int tap = 0;
  int channel = 0;  ///< of the tap's buffer
  float value = 0;
};

/// The weights of one of a layer's structures, for each of its output channels, with all that the passes have folded
/// into them. A depthwise channel has one for each position, where its tiles take N.
std::vector<std::vector<Weight>> compact_weights(const TiledLayer& layer, int structure, int lanes);

/// Such as "depthwise, 16 groups of 1 to 1, over 1 by 8->4 (kernel 3, stride 2, pad 1)".
std::string print_structure(const Structure& structure);

}  // namespace systola
