#include "compiler/schedule/tiling.h"

#include <algorithm>
#include <limits>

#include "compiler/schedule/cost/dram_model.h"
#include "compiler/schedule/tiling_cost.h"
#include "compiler/schedule/writers/workspace.h"

namespace systola {
namespace {

constexpr int kLargestGroup = 8;
/// Inputs that do not stay in their slots are loaded again for each group, which matters where bandwidth is shared.
constexpr int kLargestGroupOnBoard = 32;

/// Whole pixels are worth trying only where a stride costs something.
std::vector<PortStaging> port_stagings(const TilingProblem& problem) {
  const bool reads_strided = std::ranges::any_of(
      problem.layer.outline.taps, [&](const Tap& tap) { return problem.placement.homes[tap.source].pixel_step > 1; });
  if (reads_strided && cycles_per_vector(problem.target, true) > cycles_per_vector(problem.target, false)) {
    return {PortStaging::ByBlock, PortStaging::ByPixel};
  }
  return {PortStaging::ByBlock};
}

/// Tile sizes from `most` down, each giving tiles of nearly equal size, in whole rows where a row fits.
std::vector<int> tile_sizes(const LayerOutline& outline, int most) {
  std::vector<int> sizes;
  for (int limit = most; limit >= 1; limit = std::min(sizes.back() - 1, limit * 3 / 4)) {
    const int unit = outline.row_pixels <= limit && limit < outline.pixels ? outline.row_pixels : 1;
    const int tiles = ceil_div(outline.pixels, limit / unit * unit);
    sizes.push_back(round_up(ceil_div(outline.pixels, tiles), unit));
  }
  return sizes;
}

}  // namespace

bool stages_results(const MachineLayer& layer, const std::vector<Home>& homes) {
  return std::any_of(layer.actions.begin(), layer.actions.end(), [&](const Action& action) {
    const auto* store = std::get_if<action::Store>(&action);
    return store != nullptr && !homes[store->buffer].is_local();
  });
}

Tiling choose_tiling(const TilingProblem& problem) {
  const MachineLayer& layer = problem.layer;
  const int slot = largest_slot(problem.room.free);
  const int64_t spare = piece_accumulators(layer, 0, 0);
  const int64_t plane_room = (problem.target.accumulator_depth - spare) / layer.planes;
  int most = static_cast<int>(std::min<int64_t>({layer.outline.pixels, problem.most_pixels, plane_room}));
  if (stages_results(layer, problem.placement.homes)) most = std::min(most, slot);

  const int largest_group = problem.target.bus.board != nullptr ? kLargestGroupOnBoard : kLargestGroup;
  const TilingCost cost(problem, largest_group);
  Tiling best{.cycles = std::numeric_limits<double>::max()};
  for (const PortStaging ports : port_stagings(problem)) {
    const PixelTiler tiler(layer, problem.placement.homes, slot, ports);
    for (const int pixels : tile_sizes(layer.outline, most)) {
      // A tile from the middle has its neighbours' rows on both sides, like most.
      const PixelTile sample = tiler.one(pixels, (ceil_div(layer.outline.pixels, pixels) - 1) / 2);
      for (int blocks = 1; blocks <= largest_group && blocks / 2 < layer.outline.blocks; blocks *= 2) {
        Tiling tiling{.pixels = pixels, .blocks = std::min(blocks, layer.outline.blocks), .ports = ports};
        if (int64_t{pixels} * tiling.blocks > plane_room) break;
        tiling.cycles = cost.cycles(tiling, sample);
        if (tiling.cycles < best.cycles) best = tiling;
      }
    }
  }
  return best;
}

}  // namespace systola
