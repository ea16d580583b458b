#include "compiler/schedule/plan.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "compiler/schedule/memory/layer_constants.h"
#include "support/error.h"

namespace systola {

Plan plan(const MachineNetwork& network, const Target& target, Strategy strategy) {
  std::vector<int64_t> layer_constants;
  int64_t all_constants = 0;
  for (const MachineLayer& layer : network.layers) {
    all_constants += layer_constants.emplace_back(count_constants(layer, target.array_size));
  }
  for (const Buffer& buffer : network.buffers) {
    if (buffer.kind == BufferKind::Constant) all_constants += buffer.vectors();
  }
  if (all_constants > target.dram1_depth) {
    refuse("the model's weights need {} vectors of DRAM1, but dram1_depth is {}. Raise it, or use a smaller model",
           all_constants, target.dram1_depth);
  }

  Plan best;
  double fewest = std::numeric_limits<double>::infinity();
  for (const double staging_share : {0.5, 0.25, 0.125}) {
    // The .tdata is never empty.
    Plan candidate{place_buffers(network, target, strategy, std::max<int64_t>(all_constants, 1), staging_share)};
    const Placement& placement = candidate.placement;
    if (!best.tilings.empty() && placement.homes == best.placement.homes) continue;
    double cycles = 0;
    for (size_t i = 0; i < network.layers.size(); ++i) {
      const TilingProblem problem{target,    strategy,           network.layers[i],
                                  placement, placement.rooms[i], layer_constants[i]};
      cycles += candidate.tilings.emplace_back(choose_tiling(problem)).cycles;
    }
    // The estimates miss what tight staging costs between layers, so a slight gain is no reason for it.
    if (cycles < 0.99 * fewest) {
      fewest = cycles;
      best = std::move(candidate);
    }
  }
  best.dram1_vectors = all_constants;
  return best;
}

}  // namespace systola
