#include "compiler/int8/form/stage_sums.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>

#include "compiler/ir/geometry/conv_geometry.h"
#include "compiler/ir/keep_used.h"
#include "compiler/ir/layer_taps.h"

namespace systola::int8 {
namespace {

bool is_diagonal(const float* tile, int lanes) {
  for (int i = 0; i < lanes; ++i, tile += lanes) {
    for (int j = 0; j < lanes; ++j) {
      if (i != j && tile[j] != 0) return false;
    }
  }
  return true;
}

std::vector<bool> mark_diagonal_tiles(const Contraction<float>& contraction, int lanes) {
  std::vector<bool> marks;
  for (size_t first = 0; first < contraction.tiles.size(); first += static_cast<size_t>(lanes) * lanes) {
    marks.push_back(is_diagonal(&contraction.tiles[first], lanes));
  }
  return marks;
}

/// Drops the weights that no product uses. A tile has `size` of them.
void remove_unused_weights(Stage& stage, int64_t size) {
  std::vector<bool> used(stage.weights.size() / size);
  for (const std::vector<Product>& products : stage.products) {
    for (const Product& product : products) used[product.tile] = true;
  }
  const std::vector<int> numbers = keep_used(stage.weights, used, size);
  for (std::vector<Product>& products : stage.products) {
    for (Product& product : products) product.tile = numbers[product.tile];
  }
}

Stage filter_of(std::vector<std::vector<Product>> products, const std::vector<float>& tiles, int lanes) {
  Stage stage{.work = Work::Filter, .products = std::move(products)};
  for (size_t row = 0; row < tiles.size() / lanes; ++row) stage.weights.push_back(tiles[row * lanes + row % lanes]);
  remove_unused_weights(stage, lanes);
  return stage;
}

/// The steps of a pooling must reach every pixel, so at the edges they repeat a neighbour, which breaks up their runs.
/// The window engine can leave the padding out instead.
void leave_out_padding(Stage& stage) {
  LayerOutline& outline = stage.outline;
  if (outline.structures.size() != 1) return;
  const Structure& pooling = outline.structures.front();
  const auto is_its_own = [](const Tap& tap) { return tap.structure == 0; };
  if (!pooling.reads_in_order || pooling.axes.empty() || !llvm::all_of(outline.taps, is_its_own)) return;
  const std::vector<Pairs> positions = conv_positions(pooling.axes);
  if (positions.size() != outline.taps.size()) return;
  if (llvm::any_of(positions, [](const Pairs& pairs) { return pairs.empty(); })) return;
  for (auto [tap, pairs] : llvm::zip_equal(outline.taps, positions)) tap.runs = find_runs(pairs);
}

}  // namespace

Stage take_sums(TiledLayer& layer, int lanes) {
  Contraction<float>& contraction = layer.contraction;
  Stage stage{.products = std::move(contraction.products), .computed_tiles = std::move(layer.computed_tiles)};
  if (layer.takes_lane_maximum || !stage.computed_tiles.empty()) {
    stage.work = layer.takes_lane_maximum ? Work::LaneMaximum : Work::ComputedTiles;
    return stage;
  }
  if (!llvm::is_contained(mark_diagonal_tiles(contraction, lanes), false)) {
    return filter_of(std::move(stage.products), contraction.tiles, lanes);
  }
  stage.weights = std::move(contraction.tiles);
  remove_unused_weights(stage, int64_t{lanes} * lanes);
  return stage;
}

Stage split_off_lanewise(TiledLayer& layer, int lanes) {
  if (layer.outline.structures.size() < 2) return {};
  const std::vector<bool> diagonal = mark_diagonal_tiles(layer.contraction, lanes);
  if (!llvm::is_contained(diagonal, false)) return {};
  const auto is_lanewise = [&](const Product& product) { return diagonal[product.tile]; };
  int64_t count = 0;
  for (const std::vector<Product>& products : layer.contraction.products)
    count += llvm::count_if(products, is_lanewise);
  // A stage of their own costs as much as one pass of the array.
  if (count <= layer.outline.blocks) return {};
  std::vector<std::vector<Product>> lanewise;
  for (std::vector<Product>& products : layer.contraction.products) {
    llvm::copy_if(products, std::back_inserter(lanewise.emplace_back()), is_lanewise);
    std::erase_if(products, is_lanewise);
  }
  return filter_of(std::move(lanewise), layer.contraction.tiles, lanes);
}

void add_filter_products(Stage& stage, const std::vector<Source>& sources, const LaneValues& weights, int lanes) {
  const auto first_tile = static_cast<int>(std::ssize(stage.weights) / lanes);
  llvm::append_range(stage.weights, weights.empty() ? LaneValues(lanes, 1) : weights);
  for (int block = 0; block < std::ssize(sources); ++block) {
    if (sources[block].tap < 0) continue;
    stage.products[block].push_back({sources[block], first_tile + (weights.empty() ? 0 : block)});
  }
}

void add_maximum_sources(Stage& stage, const std::vector<Source>& sources) {
  for (auto [products, source] : llvm::zip_equal(stage.products, sources)) products.push_back({source});
}

void take_outline(Stage& stage, const LayerOutline& layer) {
  std::vector<Source*> sources;
  for (std::vector<Product>& products : stage.products) {
    for (Product& product : products) sources.push_back(&product.source);
  }
  for (Source& source : stage.operands) {
    if (source.tap >= 0) sources.push_back(&source);
  }
  std::vector<bool> used(layer.taps.size());
  for (const Source* source : sources) used[source->tap] = true;
  const std::string operators = std::move(stage.outline.operators);
  stage.outline = layer;
  stage.outline.operators = operators;
  const std::vector<int> numbers = keep_used(stage.outline.taps, used);
  for (Source* source : sources) source->tap = numbers[source->tap];
  remove_unused_structures(stage.outline);
  if (stage.work == Work::Maximum) leave_out_padding(stage);
}

}  // namespace systola::int8
