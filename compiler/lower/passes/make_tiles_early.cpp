#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <utility>

#include "compiler/ir/layer_taps.h"
#include "compiler/lower/passes/passes.h"

namespace systola {

void make_tiles_early(TiledNetwork& network) {
  std::vector<bool> is_streamed(network.buffers.size());
  for (const BoundPort& port : network.outputs) is_streamed[port.buffer] = true;
  for (const TiledLayer& layer : network.layers) {
    for (const Tap& tap : layer.outline.taps) is_streamed[tap.source] = true;
  }
  // For each layer, the layer that it will follow or is itself, and its own number.
  std::vector<std::pair<int, int>> places;
  std::vector<int> made_after(network.buffers.size(), -1);
  for (int index = 0; index < std::ssize(network.layers); ++index) {
    const std::vector<BufferId> stored = buffers_stored(network.layers[index]);
    int place = llvm::any_of(stored, [&](BufferId id) -> bool { return is_streamed[id]; }) ? index : -1;
    for (const BufferId id : buffers_read(network.layers[index])) place = std::max(place, made_after[id]);
    for (const BufferId id : stored) made_after[id] = place;
    places.emplace_back(place, index);
  }
  std::ranges::sort(places);
  std::vector<TiledLayer> layers = std::exchange(network.layers, {});
  for (const auto& [place, index] : places) network.layers.push_back(std::move(layers[index]));
}

}  // namespace systola
