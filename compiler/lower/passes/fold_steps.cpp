#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "compiler/ir/layer_taps.h"
#include "compiler/lower/passes/passes.h"

namespace systola {
namespace {

/// Multiplies each output lane. Blocks that share a tile and differ in their scales get a copy each.
void scale_contraction(Contraction<float>& contraction, const LaneValues& scale, int lanes) {
  if (scale.empty() || all_equal(scale, 1)) return;
  std::vector<float> tiles;
  tiles.reserve(contraction.tiles.size());
  const int64_t tile_size = int64_t{lanes} * lanes;
  std::map<LaneValues, llvm::DenseMap<int, int>> scaled_tiles;
  for (int64_t block = 0; block < std::ssize(contraction.products); ++block) {
    const auto factors = std::span(scale).subspan(block * lanes, lanes);
    llvm::DenseMap<int, int>& renumbered = scaled_tiles[{factors.begin(), factors.end()}];
    for (Product& product : contraction.products[block]) {
      const auto [entry, is_new] = renumbered.try_emplace(product.tile, std::ssize(tiles) / tile_size);
      for (int64_t row = 0; is_new && row < lanes; ++row) {
        const float* weights = &contraction.tiles[product.tile * tile_size + row * lanes];
        for (int lane = 0; lane < lanes; ++lane) tiles.push_back(weights[lane] * factors[lane]);
      }
      product.tile = entry->second;
    }
  }
  contraction.tiles = std::move(tiles);
  for (auto [bias, factor] : llvm::zip_equal(contraction.bias, scale)) bias *= factor;
}

void add_lanes(LaneValues& to, const LaneValues& from) {
  for (auto [sum, term] : llvm::zip_equal(to, from)) sum += term;
}

/// The clamp that does after an Affine what `clamp` did before it.
step::Clamp clamp_after(step::Clamp clamp, const step::Affine& affine) {
  for (size_t lane = 0; lane < affine.scale.size(); ++lane) {
    const float scale = affine.scale[lane];
    const auto image = [&](float bound) { return (scale == 0 ? 0 : bound * scale) + affine.offset[lane]; };
    const float low = image(std::min(clamp.low[lane], clamp.high[lane]));
    const float high = image(clamp.high[lane]);
    clamp.low[lane] = std::min(low, high);
    clamp.high[lane] = std::max(low, high);
  }
  return clamp;
}

void append_step(std::vector<Step>& steps, const step::Clamp& clamp) {
  auto* earlier = steps.empty() ? nullptr : std::get_if<step::Clamp>(&steps.back());
  if (earlier == nullptr) return steps.push_back(clamp);
  for (size_t lane = 0; lane < clamp.low.size(); ++lane) {
    const auto limit = [&](float bound) { return std::min(std::max(bound, clamp.low[lane]), clamp.high[lane]); };
    earlier->low[lane] = limit(earlier->low[lane]);
    earlier->high[lane] = limit(earlier->high[lane]);
  }
}

/// An Affine goes in front of a Clamp, where it may meet the contraction or another Affine.
void append_step(std::vector<Step>& steps, const step::Affine& affine) {
  if (all_equal(affine.scale, 1) && all_equal(affine.offset, 0)) return;
  size_t place = steps.size();
  if (auto* clamp = place == 0 ? nullptr : std::get_if<step::Clamp>(&steps.back())) {
    const bool can_fold = place == 1 || std::holds_alternative<step::Affine>(steps[place - 2]);
    if (can_fold) {
      *clamp = clamp_after(*clamp, affine);
      --place;
    }
  }
  auto* earlier = place == 0 ? nullptr : std::get_if<step::Affine>(&steps[place - 1]);
  if (earlier == nullptr) {
    steps.insert(steps.begin() + static_cast<int64_t>(place), affine);
    return;
  }
  for (size_t lane = 0; lane < affine.scale.size(); ++lane) {
    earlier->scale[lane] *= affine.scale[lane];
    earlier->offset[lane] = earlier->offset[lane] * affine.scale[lane] + affine.offset[lane];
  }
}

void append_step(std::vector<Step>& steps, const auto& other) { steps.emplace_back(other); }

void join_neighbours(std::vector<Step>& steps) {
  for (const Step& step : std::exchange(steps, {})) {
    std::visit([&](const auto& alternative) { append_step(steps, alternative); }, step);
  }
}

/// Adds the contraction of `other` to that of `layer`.
void absorb(TiledLayer& layer, TiledLayer other, int lanes) {
  Contraction<float>& contraction = layer.contraction;
  move_taps(other, layer);
  const auto first_tile = static_cast<int>(std::ssize(contraction.tiles) / lanes / lanes);
  for (auto [products, added] : llvm::zip_equal(contraction.products, other.contraction.products)) {
    for (const Product& product : added) products.push_back({product.source, first_tile + product.tile});
  }
  llvm::append_range(contraction.tiles, other.contraction.tiles);
  add_lanes(contraction.bias, other.contraction.bias);
  if (other.outline.macs > layer.outline.macs) layer.outline.name = other.outline.name;
  layer.outline.operators = other.outline.operators + "+" + layer.outline.operators;
  layer.outline.macs += other.outline.macs;
}

class StepFolder {
 public:
  explicit StepFolder(TiledNetwork& network)
      : network_(network), readers_(network.buffers.size()), bare_producers_(network.buffers.size()) {
    for (const TiledLayer& layer : network.layers) {
      for (const Tap& tap : layer.outline.taps) ++readers_[tap.source];
      for (const ComputedTile& tile : layer.computed_tiles) ++readers_[tile.buffer];
    }
  }

  void fold(TiledLayer& layer) {
    join_neighbours(layer.steps);
    if (!layer.has_constant_tiles()) return;
    while (fold_step(layer, layer.steps.front())) {
      layer.steps.erase(layer.steps.begin());
      join_neighbours(layer.steps);
    }
    if (layer.steps.size() > 1 || layer.outline.structures.size() >= kMostTerms) return;
    const BufferId buffer = std::get<step::Store>(layer.steps.front()).buffer;
    if (network_.buffers[buffer].kind == BufferKind::Temporary) bare_producers_[buffer] = &layer;
  }

 private:
  /// A longer sum gains nothing, and keeps all of its inputs alive until the last is ready.
  static constexpr size_t kMostTerms = 32;

  bool fold_step(TiledLayer& layer, const Step& step) {
    if (const auto* affine = std::get_if<step::Affine>(&step)) {
      scale_contraction(layer.contraction, affine->scale, network_.lanes);
      add_lanes(layer.contraction.bias, affine->offset);
      return true;
    }
    const auto* combine = std::get_if<step::Combine>(&step);
    if (combine == nullptr || combine->combiner != step::Combiner::Add) return false;
    const std::optional<BufferId> buffer = whole_source(network_, layer, *combine);
    if (!buffer || readers_[*buffer] != 1 || bare_producers_[*buffer] == nullptr) return false;
    TiledLayer other = std::exchange(*bare_producers_[*buffer], {});
    scale_contraction(other.contraction, combine->scale, network_.lanes);
    absorb(layer, std::move(other), network_.lanes);
    return true;
  }

  TiledNetwork& network_;
  std::vector<int> readers_;                 ///< for each buffer, in taps and computed tiles
  std::vector<TiledLayer*> bare_producers_;  ///< for each temporary that is a contraction with no step but its Store
};

}  // namespace

void fold_steps(TiledNetwork& network) {
  StepFolder folder(network);
  for (TiledLayer& layer : network.layers) folder.fold(layer);
  std::erase_if(network.layers, [](const TiledLayer& layer) { return layer.steps.empty(); });
}

}  // namespace systola
