#include "compiler/schedule/plan.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "compiler/schedule/stripes.h"
#include "support/error.h"

namespace systola {
namespace {

/// The estimates miss what tight staging costs between layers, so a slight gain is no reason for it.
constexpr double kClearlyFaster = 0.99;
/// They know even less of what a chain's layers cost each other.
constexpr double kChainClearlyFaster = 0.95;
/// Each tile of a chain may wait for the last results of the one before, for this long after they leave the array.
constexpr double kTurnCycles = 60;

class Planner {
 public:
  Planner(const MachineNetwork& network, const Target& target, Strategy strategy)
      : network_(network), target_(target), strategy_(strategy), constants_(network, target) {}

  Plan run(bool may_chain) {
    if (constants_.stored_vectors() > target_.dram1_depth) {
      refuse("the model's weights need {} vectors of DRAM1, but dram1_depth is {}. Raise it, or use a smaller model",
             constants_.stored_vectors(), target_.dram1_depth);
    }
    std::vector<Rings> least_rings(1);
    if (const Rings caching = constants_.best_rings(); streams() && caching.vectors() > 0) {
      least_rings.push_back(caching);
    }
    for (const Rings least : least_rings) {
      for (const double staging_share : {0.5, 0.25, 0.125}) {
        Plan candidate = place({least, staging_share});
        const double cycles = tile(candidate);
        consider(std::move(candidate), cycles, {least, staging_share});
      }
    }
    try {
      if (may_chain && keeps_activations(strategy_)) consider_chains();
    } catch (const UserError&) {
      // A chain's first input and last result are in DRAM0 together, so the plan without chains may be all that fits.
    }
    best_.dram1_vectors = constants_.stored_vectors();
    best_.shares_constants = constants_.shares();
    best_.parameter_vectors = best_.rings.parameters > 0 ? constants_.stored_parameter_vectors() : 0;
    return std::move(best_);
  }

 private:
  struct Policy {
    Rings least;
    double staging_share = 0;
  };

  bool streams() const { return !preloads_constants(strategy_); }

  Plan place(Policy policy, const std::vector<Chain>& chains = {}) const {
    Plan plan{
        place_buffers(network_, target_, strategy_, constants_, policy.least.vectors(), policy.staging_share, chains)};
    plan.chains = chains;
    plan.rings = {plan.placement.constant_vectors - policy.least.parameters, policy.least.parameters};
    return plan;
  }

  /// Whether a layer has the same choice of tilings under both plans.
  static bool is_placed_alike(int layer, const Plan& a, const Plan& b) {
    const LayerRoom& room = a.placement.rooms[layer];
    return a.placement.constant_vectors == b.placement.constant_vectors && room.free == b.placement.rooms[layer].free &&
           llvm::all_of(room.buffers,
                        [&](BufferId id) { return a.placement.homes[id].memory == b.placement.homes[id].memory; });
  }

  /// Returns the plan's cycles.
  double tile(Plan& plan) const {
    double cycles = streams() ? constants_.lost_cycles(plan.rings) : 0;
    for (const Chain& chain : with_single_layers(plan.chains, network_.layers.size())) {
      if (chain.links.empty() && !best_.tilings.empty() && is_placed_alike(chain.first, plan, best_)) {
        plan.tilings.push_back(best_.tilings[chain.first]);
      } else {
        tile_chain(chain, plan);
      }
      cycles += cycles_of(chain, plan);
    }
    return cycles;
  }

  void tile_chain(const Chain& chain, Plan& plan) const {
    int64_t chain_vectors = 0;
    for (int i = chain.first; i <= chain.last(); ++i) chain_vectors += constants_.layer_vectors(i);
    for (int i = chain.first; i <= chain.last(); ++i) {
      const MachineLayer& layer = network_.layers[i];
      const int64_t own = constants_.layer_vectors(i);
      Tiling tiling = choose_tiling({target_, strategy_, layer, plan.placement, plan.placement.rooms[i], own,
                                     chain_vectors - own, in_whole_rows(chain.most_tile_pixels, layer.outline)});
      if (i < chain.last() && !chain.links[i - chain.first].leads) {
        tiling.cycles += ceil_div(layer.outline.pixels, tiling.pixels) * (target_.array_size + kTurnCycles);
        // With one group of blocks, the reader has nothing to start on until all of them have drained.
        if (tiling.blocks == layer.outline.blocks) tiling.cycles += layer.outline.pixels;
      }
      plan.tilings.push_back(tiling);
    }
  }

  static double cycles_of(const Chain& chain, const Plan& plan) {
    double cycles = 0;
    for (int i = chain.first; i <= chain.last(); ++i) cycles += plan.tilings[i].cycles;
    return cycles;
  }

  void consider(Plan candidate, double cycles, Policy policy) {
    if (cycles >= kClearlyFaster * fewest_) return;
    fewest_ = cycles;
    best_ = std::move(candidate);
    best_policy_ = policy;
  }

  /// All chains are tried at once, and then those that gained.
  void consider_chains() {
    std::vector<Chain> chains = propose_chains(network_, target_, best_.placement);
    for (int round = 0; round < 2 && !chains.empty(); ++round) {
      Plan candidate = place(best_policy_, chains);
      const double cycles = tile(candidate);
      const auto gains_little = [&](const Chain& chain) {
        return cycles_of(chain, candidate) > kChainClearlyFaster * cycles_of(chain, best_);
      };
      if (round > 0 || std::erase_if(chains, gains_little) == 0)
        return consider(std::move(candidate), cycles, best_policy_);
    }
  }

  const MachineNetwork& network_;
  const Target& target_;
  Strategy strategy_;
  ConstantCensus constants_;
  Plan best_;
  Policy best_policy_;
  double fewest_ = std::numeric_limits<double>::infinity();
};

}  // namespace

Plan plan(const MachineNetwork& network, const Target& target, Strategy strategy, bool may_chain) {
  return Planner(network, target, strategy).run(may_chain);
}

}  // namespace systola
