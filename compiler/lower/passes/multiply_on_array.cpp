#include <utility>

#include "compiler/ir/layer_taps.h"
#include "compiler/lower/passes/passes.h"

namespace systola {
namespace {

/// Gives a layer that has only an Assign the contraction that does that and then an Affine.
void contract_diagonally(TiledLayer& layer, const step::Affine& affine, int lanes) {
  const auto& assign = std::get<step::Combine>(layer.steps.front());
  LayerOutline& outline = layer.outline;
  layer.contraction = {.tiles = std::vector<float>(affine.scale.size() * lanes), .bias = affine.offset};
  for (int block = 0; block < std::ssize(assign.sources); ++block) {
    layer.contraction.products.push_back({{assign.sources[block], block}});
    outline.taps[assign.sources[block].tap].structure = static_cast<int>(outline.structures.size());
  }
  outline.structures.push_back({StructureKind::Depthwise, std::ssize(affine.scale)});
  for (size_t lane = 0; lane < affine.scale.size(); ++lane) {
    layer.contraction.tiles[lane * lanes + lane % lanes] =
        affine.scale[lane] * (assign.scale.empty() ? 1 : assign.scale[lane]);
  }
  layer.steps.clear();
}

/// Ends `layer` with a Store, and returns a layer that assigns what was stored and has the same taps besides.
TiledLayer cut(TiledNetwork& network, TiledLayer& layer, BufferId final_buffer) {
  if (layer.steps.empty() || !std::holds_alternative<step::Store>(layer.steps.back())) {
    TiledBuffer buffer = network.buffers[final_buffer];
    buffer.name += "#unscaled";
    buffer.kind = BufferKind::Temporary;
    layer.steps.emplace_back(step::Store{static_cast<BufferId>(network.buffers.size())});
    network.buffers.push_back(std::move(buffer));
  }
  TiledLayer rest{layer.outline};
  rest.outline.name += "#scaled";
  rest.outline.operators = "Affine";
  rest.outline.macs = 0;
  assign_from(rest, std::get<step::Store>(layer.steps.back()).buffer);
  return rest;
}

void split_at_affines(TiledNetwork& network, TiledLayer layer) {
  const BufferId final_buffer = buffers_stored(layer).back();
  for (Step& step : std::exchange(layer.steps, {})) {
    const auto* affine = std::get_if<step::Affine>(&step);
    // Loading a tile takes longer than a few vectors save.
    if (affine == nullptr || layer.outline.pixels < network.lanes) {
      layer.steps.push_back(std::move(step));
      continue;
    }
    if (!layer.contraction.empty() || layer.steps.size() > 1) {
      TiledLayer rest = cut(network, layer, final_buffer);
      network.layers.push_back(std::exchange(layer, std::move(rest)));
    }
    contract_diagonally(layer, *affine, network.lanes);
  }
  network.layers.push_back(std::move(layer));
}

}  // namespace

void multiply_on_array(TiledNetwork& network) {
  for (TiledLayer& layer : std::exchange(network.layers, {})) split_at_affines(network, std::move(layer));
}

}  // namespace systola
