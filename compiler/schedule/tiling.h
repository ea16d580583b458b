#pragma once

#include <limits>

#include "arch/target.h"
#include "compiler/ir/machine_network.h"
#include "compiler/options.h"
#include "compiler/schedule/memory/placement.h"
#include "compiler/schedule/pixel_tile.h"

namespace systola {

/// A layer runs tile by tile of pixels, and within each tile group by group of output blocks.
struct Tiling {
  int pixels = 1;
  int blocks = 1;
  double cycles = 0;  ///< a rough estimate, for comparing plans
  PortStaging ports = PortStaging::ByBlock;
};

/// What choosing a layer's tiling needs to know.
struct TilingProblem {
  const Target& target;
  Strategy strategy;
  const MachineLayer& layer;
  const Placement& placement;
  const LayerRoom& room;
  int64_t constant_vectors = 0;  ///< the layer's own
  int64_t rival_vectors = 0;     ///< the constants of the other layers of its chain
  int most_pixels = std::numeric_limits<int>::max();
};

/// The tiling with the fewest estimated cycles among those that fit. A single pixel of a single block always does.
Tiling choose_tiling(const TilingProblem& problem);

/// Whether some of the layer's results go to DRAM.
bool stages_results(const MachineLayer& layer, const std::vector<Home>& homes);

}  // namespace systola
