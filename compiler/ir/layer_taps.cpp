#include "compiler/ir/layer_taps.h"

#include <algorithm>

#include "compiler/ir/keep_used.h"

namespace systola {

std::vector<BufferId> buffers_read(const TiledLayer& layer) {
  std::vector<BufferId> buffers;
  buffers.reserve(layer.outline.taps.size());
  for (const Tap& tap : layer.outline.taps) buffers.push_back(tap.source);
  std::ranges::sort(buffers);
  buffers.erase(std::unique(buffers.begin(), buffers.end()), buffers.end());
  return buffers;
}

std::vector<BufferId> buffers_stored(const TiledLayer& layer) {
  std::vector<BufferId> buffers;
  for (const Step& step : layer.steps) {
    if (const auto* store = std::get_if<step::Store>(&step)) buffers.push_back(store->buffer);
  }
  return buffers;
}

std::optional<BufferId> whole_source(const TiledNetwork& network, const TiledLayer& layer,
                                     const step::Combine& combine) {
  const LayerOutline& outline = layer.outline;
  const int tap = combine.sources.front().tap;
  if (tap < 0 || outline.taps[tap].runs != std::vector<Run>{{0, 0, outline.pixels}}) return std::nullopt;
  for (int block = 0; block < outline.blocks; ++block) {
    if (combine.sources[block] != Source{tap, block}) return std::nullopt;
  }
  const TiledBuffer& buffer = network.buffers[outline.taps[tap].source];
  if (buffer.blocks != outline.blocks || buffer.pixels != outline.pixels) return std::nullopt;
  return outline.taps[tap].source;
}

void move_taps(TiledLayer& from, TiledLayer& to) {
  for_each_source(from, [&](Source& source) { source.tap += static_cast<int>(to.outline.taps.size()); });
  for (Tap& tap : from.outline.taps) to.outline.taps.push_back(std::move(tap));
  from.outline.taps.clear();
}

void remove_unused_taps(TiledLayer& layer) {
  std::vector<bool> used(layer.outline.taps.size());
  for_each_source(layer, [&](const Source& source) { used[source.tap] = true; });
  const std::vector<int> numbers = keep_used(layer.outline.taps, used);
  for_each_source(layer, [&](Source& source) { source.tap = numbers[source.tap]; });
}

void assign_from(TiledLayer& layer, BufferId buffer) {
  step::Combine assign;
  for (int block = 0; block < layer.outline.blocks; ++block) {
    assign.sources.push_back({static_cast<int>(layer.outline.taps.size()), block});
  }
  layer.outline.taps.push_back({buffer, {{.count = layer.outline.pixels}}});
  layer.steps.emplace_back(std::move(assign));
}

}  // namespace systola
