#include "compiler/schedule/plan.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "support/error.h"

namespace systola {

Plan plan(const MachineNetwork& network, const Target& target, Strategy strategy) {
  const ConstantCensus constants(network, target);
  if (constants.stored_vectors() > target.dram1_depth) {
    refuse("the model's weights need {} vectors of DRAM1, but dram1_depth is {}. Raise it, or use a smaller model",
           constants.stored_vectors(), target.dram1_depth);
  }
  const bool streams = !preloads_constants(strategy);
  std::vector<Rings> least_rings(1);
  if (const Rings caching = constants.best_rings(); streams && caching.vectors() > 0) least_rings.push_back(caching);

  Plan best;
  double fewest = std::numeric_limits<double>::infinity();
  for (const Rings least : least_rings) {
    for (const double staging_share : {0.5, 0.25, 0.125}) {
      Plan candidate{place_buffers(network, target, strategy, constants, least.vectors(), staging_share)};
      const Placement& placement = candidate.placement;
      candidate.rings = {placement.constant_vectors - least.parameters, least.parameters};
      if (!best.tilings.empty() && placement.homes == best.placement.homes && candidate.rings == best.rings) continue;
      double cycles = streams ? constants.lost_cycles(candidate.rings) : 0;
      for (size_t i = 0; i < network.layers.size(); ++i) {
        const TilingProblem problem{target,    strategy,           network.layers[i],
                                    placement, placement.rooms[i], constants.layer_vectors(i)};
        cycles += candidate.tilings.emplace_back(choose_tiling(problem)).cycles;
      }
      // The estimates miss what tight staging costs between layers, so a slight gain is no reason for it.
      if (cycles < 0.99 * fewest) {
        fewest = cycles;
        best = std::move(candidate);
      }
    }
  }
  best.dram1_vectors = constants.stored_vectors();
  best.shares_constants = constants.shares();
  best.parameter_vectors = best.rings.parameters > 0 ? constants.stored_parameter_vectors() : 0;
  return best;
}

}  // namespace systola
