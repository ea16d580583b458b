#pragma once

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

  bool operator==(const Home&) const = default;
  bool is_local() const { return memory == Memory::Local; }
  int64_t address(int block, int pixel) const { return base + block * block_step + pixel * pixel_step; }
};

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

/// Gives every buffer a home, and the rings at least `least_rings` vectors. A buffer stays in local memory only if that
/// leaves `staging_share` of the room for activations to each layer that still uses DRAM. Refuses a network that does
/// not fit.
Placement place_buffers(const MachineNetwork& network, const Target& target, Strategy strategy,
                        const ConstantCensus& constants, int64_t least_rings, double staging_share);

}  // namespace systola
