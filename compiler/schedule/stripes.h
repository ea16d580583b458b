#pragma once

// Chains of layers that take turns, a stripe of pixels each. The tensors between them then need only a ring of a few
// rows in local memory, and never travel to DRAM.

#include <vector>

#include "compiler/ir/machine_network.h"
#include "compiler/schedule/memory/placement.h"

namespace systola {

/// Which pixels a layer needs of a buffer.
class LinkReach {
 public:
  LinkReach(const LayerOutline& reader, BufferId source);

  /// One past the last pixel that the layer's first `pixels` read.
  int end_for(int pixels) const { return ends_[pixels - 1]; }

  /// The most pixels that are at once stored and still wanted, if the layer runs in tiles of up to `tile_pixels` and
  /// each of them finds just what it reads.
  int widest(int tile_pixels) const;

 private:
  std::vector<int> begins_;  ///< for each pixel, the first that it or a later one reads
  std::vector<int> ends_;
};

/// A layer's largest tile in a chain whose tiles have at most so many pixels.
int in_whole_rows(int pixels, const LayerOutline& outline);

/// Adds a chain without links for each layer that is in none.
std::vector<Chain> with_single_layers(const std::vector<Chain>& chains, size_t layers);

/// The chains that would keep buffers out of DRAM and whose rings fit, given a placement without any.
std::vector<Chain> propose_chains(const MachineNetwork& network, const Target& target, const Placement& placement);

}  // namespace systola
