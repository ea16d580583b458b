#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "arch/target.h"
#include "compiler/ir/machine_network.h"
#include "compiler/options.h"
#include "compiler/schedule/memory/constant_census.h"
#include "compiler/schedule/memory/memory_plan.h"

namespace systola {

/// Where a buffer lives. Ports interleave their blocks, as Tensil's drivers expect; all others keep each block whole.
struct Home {
  Memory memory = Memory::Dram0;
  int64_t base = 0;
  int64_t block_step = 0;
  int64_t pixel_step = 1;
  int blocks = 0;
  /// Inside a chain, each block is a ring of this many pixels, in which a new one replaces the oldest. Otherwise 0.
  int ring_pixels = 0;

  bool operator==(const Home&) const = default;
  bool is_local() const { return memory == Memory::Local; }
  int64_t vectors(const Buffer& buffer) const { return ring_pixels > 0 ? blocks * block_step : buffer.vectors(); }
  int64_t address(int block, int pixel) const {
    return base + block * block_step + (ring_pixels > 0 ? pixel % ring_pixels : pixel) * pixel_step;
  }
  /// How many of `count` pixels, `step` apart from `first` on, come before the ring turns round.
  int unbroken(int first, int step, int count) const {
    return ring_pixels == 0 || step == 0 ? count : std::min(count, ceil_div(ring_pixels - first % ring_pixels, step));
  }
};

/// Layers that follow each other and run in turns; see stripes.h.
struct Chain {
  /// A buffer that one of them stores and only the next one reads.
  struct Link {
    BufferId buffer = 0;
    int ring_pixels = 0;
    /// Its maker runs a tile ahead, so that the array has work while the results that the reader needs drain.
    bool leads = false;
  };

  int first = 0;
  std::vector<Link> links;
  int most_tile_pixels = std::numeric_limits<int>::max();  ///< for which the rings are long enough

  int last() const { return first + static_cast<int>(links.size()); }
};

/// The local memory that a link's rings take.
int64_t ring_vectors(const Chain::Link& link, const MachineNetwork& network);

/// What one layer finds in memory.
struct LayerRoom {
  std::vector<BufferId> buffers;  ///< that it reads or writes
  std::vector<Extent> free;       ///< local memory for staging those of them that live in DRAM
  int64_t local_vectors = 0;
  int64_t dram0_vectors = 0;
};

/// Local memory holds, from the bottom: constants, then the buffers that stay there, then staging, then the probe.
struct Placement {
  std::vector<Home> homes;
  std::vector<LayerRoom> rooms;
  int64_t constant_vectors = 0;  ///< the rings that constants stream through, or all of them if they are preloaded
  int64_t dram0_vectors = 0;
};

bool preloads_constants(Strategy strategy);
bool keeps_activations(Strategy strategy);

/// Gives every buffer a home, and the rings at least `least_rings` vectors. A buffer stays in local memory only if that
/// leaves `staging_share` of the room for activations to each layer that still uses DRAM. Refuses a network that does
/// not fit. Whatever a chain's layers use lives through all of them, and they divide their staging among them.
Placement place_buffers(const MachineNetwork& network, const Target& target, Strategy strategy,
                        const ConstantCensus& constants, int64_t least_rings, double staging_share,
                        const std::vector<Chain>& chains = {});

}  // namespace systola
