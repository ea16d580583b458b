#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <span>
#include <utility>

#include "compiler/ir/keep_used.h"
#include "compiler/ir/layer_taps.h"
#include "compiler/lower/passes/passes.h"

namespace systola {
namespace {

void remove_unused_tiles(Contraction<float>& contraction, int64_t tile_size) {
  std::vector<bool> used(contraction.tiles.size() / tile_size);
  for (std::vector<Product>& products : contraction.products) {
    std::erase_if(products, [&](const Product& product) {
      const auto tile = std::span(contraction.tiles).subspan(product.tile * tile_size, tile_size);
      return std::ranges::all_of(tile, [](float weight) { return weight == 0; });
    });
    for (const Product& product : products) used[product.tile] = true;
  }
  const std::vector<int> numbers = keep_used(contraction.tiles, used, tile_size);
  for (std::vector<Product>& products : contraction.products) {
    for (Product& product : products) product.tile = numbers[product.tile];
  }
}

void remove_unused_steps(std::vector<Step>& steps, const std::vector<bool>& used_buffers) {
  std::erase_if(steps, [&](const Step& step) {
    const auto* store = std::get_if<step::Store>(&step);
    return store != nullptr && !used_buffers[store->buffer];
  });
  while (!steps.empty() && !std::holds_alternative<step::Store>(steps.back())) steps.pop_back();
}

void renumber_buffers(TiledNetwork& network, const std::vector<int>& numbers) {
  for (TiledLayer& layer : network.layers) {
    for (Tap& tap : layer.outline.taps) tap.source = numbers[tap.source];
    for (ComputedTile& tile : layer.computed_tiles) tile.buffer = numbers[tile.buffer];
    for (Step& step : layer.steps) {
      if (auto* store = std::get_if<step::Store>(&step)) store->buffer = numbers[store->buffer];
    }
  }
  for (BoundPort& port : llvm::concat<BoundPort>(network.inputs, network.outputs)) port.buffer = numbers[port.buffer];
}

}  // namespace

void remove_unused(TiledNetwork& network) {
  std::vector<bool> used(network.buffers.size());
  for (const BoundPort& port : llvm::concat<BoundPort>(network.inputs, network.outputs)) used[port.buffer] = true;
  for (TiledLayer& layer : llvm::reverse(network.layers)) {
    remove_unused_steps(layer.steps, used);
    if (layer.steps.empty()) continue;
    if (layer.has_constant_tiles()) remove_unused_tiles(layer.contraction, int64_t{network.lanes} * network.lanes);
    remove_unused_taps(layer);
    for (const BufferId buffer : buffers_read(layer)) used[buffer] = true;
  }
  std::erase_if(network.layers, [](const TiledLayer& layer) { return layer.steps.empty(); });
  renumber_buffers(network, keep_used(network.buffers, used));
}

}  // namespace systola
