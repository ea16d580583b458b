#include "compiler/schedule/memory/layer_constants.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <tuple>

#include "arch/extended.h"

namespace systola {
namespace {

bool is_zero(std::span<const Scalar> values) {
  return llvm::all_of(values, [](Scalar value) { return value == 0; });
}

std::span<const Scalar> part(const std::vector<Scalar>& values, size_t parts, size_t index) {
  const size_t size = values.size() / parts;
  return std::span(values).subspan(index * size, size);
}

StoredTile store_tile(std::span<const Scalar> tile, int lanes, const ConstantSink& sink) {
  int leading = 0;
  for (; !tile.empty() && is_zero(tile.first(lanes)); ++leading) tile = tile.subspan(lanes);
  while (!tile.empty() && is_zero(tile.last(lanes))) tile = tile.first(tile.size() - lanes);
  return {tile.empty() ? Extent{} : sink(tile, ConstantKind::Divisible), leading};
}

std::span<const Scalar> values_of(const Action& action, int blocks, int block) {
  if (const auto* fetch = std::get_if<action::Fetch>(&action)) {
    return fetch->sources[block].tap < 0 ? std::span<const Scalar>{} : part(fetch->multipliers, blocks, block);
  }
  if (const auto* set = std::get_if<action::SetRegister>(&action)) {
    const std::span<const Scalar> values = part(set->values, blocks, block);
    return is_zero(values) ? std::span<const Scalar>{} : values;
  }
  const auto* store = std::get_if<action::Store>(&action);
  if (store == nullptr || !store->drain) return {};
  return part(store->drain->parameters, blocks, block);
}

void store_action_constants(const MachineLayer& layer, int block, int lanes, const ConstantSink& sink,
                            LayerConstants& constants) {
  for (size_t index = 0; index < layer.actions.size(); ++index) {
    const auto* store = std::get_if<action::Store>(&layer.actions[index]);
    if (store != nullptr && store->drain) {
      const std::vector<Scalar>& table = store->drain->table;
      const auto count = static_cast<int>(table.size() / kTableParameterRows / lanes);
      std::vector<Extent>& tables = constants.tables[index];
      if (block < count) tables.push_back(sink(part(table, count, block), ConstantKind::Parameters));
    }
    const std::span<const Scalar> values = values_of(layer.actions[index], layer.outline.blocks, block);
    constants.values[index].push_back(values.empty() ? Extent{} : sink(values, ConstantKind::Parameters));
  }
}

}  // namespace

std::vector<BlockGroup> group_blocks(const MachineLayer& layer, int group_size) {
  const std::vector<Tap>& taps = layer.outline.taps;
  std::vector<int64_t> reach(taps.size());
  for (size_t tap = 0; tap < taps.size(); ++tap) {
    for (const Run& run : taps[tap].runs) reach[tap] += run.count;
  }
  const auto key = [&](const BlockProduct& p) {
    return std::tuple(taps[p.source.tap].source, p.source.block, -reach[p.source.tap], p.source.tap, p.block);
  };
  std::vector<BlockGroup> groups;
  for (int first = 0; first < layer.outline.blocks; first += group_size) {
    BlockGroup& group = groups.emplace_back();
    group.first = first;
    group.count = std::min(group_size, layer.outline.blocks - first);
    if (layer.contraction.empty()) continue;
    for (int block = first; block < first + group.count; ++block) {
      for (const Product& product : layer.contraction.products[block]) group.products.push_back({product, block});
    }
    llvm::stable_sort(group.products, [&](const BlockProduct& a, const BlockProduct& b) { return key(a) < key(b); });
  }
  return groups;
}

LayerConstants store_constants(const MachineLayer& layer, const std::vector<BlockGroup>& groups, int lanes,
                               const ConstantSink& sink) {
  const Contraction<Scalar>& contraction = layer.contraction;
  const size_t tiles = contraction.tiles.size() / lanes / lanes;
  LayerConstants constants;
  constants.tiles.resize(tiles);
  constants.values.resize(layer.actions.size());
  constants.tables.resize(layer.actions.size());
  llvm::BitVector stored(tiles);
  for (const BlockGroup& group : groups) {
    const int end = group.first + group.count;
    for (int block = group.first; block < end; ++block) {
      const std::span<const Scalar> bias = part(contraction.bias, layer.outline.blocks, block);
      constants.biases.push_back(is_zero(bias) ? Extent{} : sink(bias, ConstantKind::Bias));
    }
    for (const BlockProduct& product : group.products) {
      if (stored[product.tile]) continue;
      stored.set(product.tile);
      constants.tiles[product.tile] = store_tile(part(contraction.tiles, tiles, product.tile), lanes, sink);
    }
    for (int block = group.first; block < end; ++block) store_action_constants(layer, block, lanes, sink, constants);
  }
  return constants;
}

}  // namespace systola
