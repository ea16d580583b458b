#include "compiler/ir/layer_taps.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "compiler/ir/keep_used.h"
#include "compiler/ir/tables.h"

namespace systola {

void remove_unused_structures(LayerOutline& outline) {
  auto taps = llvm::make_filter_range(outline.taps, [](const Tap& tap) { return tap.structure != kNoStructure; });
  std::vector<bool> used(outline.structures.size());
  for (const Tap& tap : taps) used[tap.structure] = true;
  const std::vector<int> numbers = keep_used(outline.structures, used);
  for (Tap& tap : taps) tap.structure = numbers[tap.structure];
}

bool stays_within(const Tap& tap, int pixels, int source_pixels) {
  return llvm::all_of(tap.runs, [&](const Run& run) {
    const auto fits = [&](int first, int step, int size) {
      return first >= 0 && step >= 0 && first + int64_t{step} * (run.count - 1) < size;
    };
    return run.count > 0 && fits(run.out, run.out_step, pixels) && fits(run.in, run.in_step, source_pixels);
  });
}

bool stays_within(const ComputedTile& tile, const Buffer& buffer, int lanes) {
  return tile.block >= 0 && tile.block < buffer.blocks && tile.columns > 0 && tile.columns <= lanes &&
         tile.first_pixel >= 0 && tile.first_pixel + tile.columns <= buffer.pixels;
}

void count_visits(const Tap& tap, std::vector<int>& visits) {
  for_each_pixel_pair(tap, [&](int64_t /*in*/, int64_t out) { ++visits[out]; });
}

bool reaches_all_once(const Tap& tap, int pixels) {
  std::vector<int> visits(pixels);
  count_visits(tap, visits);
  return llvm::count(visits, 1) == pixels;
}

bool is_broadcast(const std::vector<Source>& sources, const LayerOutline& outline) {
  return std::ranges::all_of(sources, [&](const Source& source) {
    if (source.tap < 0) return false;
    const std::vector<Run>& runs = outline.taps[source.tap].runs;
    return std::ranges::all_of(
        runs, [&](const Run& run) { return run.in == runs[0].in && (run.in_step == 0 || run.count == 1); });
  });
}

std::vector<BufferId> buffers_read(const TiledLayer& layer) {
  llvm::SetVector<BufferId> buffers;
  for (const Tap& tap : layer.outline.taps) buffers.insert(tap.source);
  for (const ComputedTile& tile : layer.computed_tiles) buffers.insert(tile.buffer);
  return buffers.takeVector();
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
  for (Tap& tap : from.outline.taps) {
    if (tap.structure != kNoStructure) tap.structure += static_cast<int>(to.outline.structures.size());
    to.outline.taps.push_back(std::move(tap));
  }
  llvm::append_range(to.outline.structures, from.outline.structures);
  from.outline.taps.clear();
  from.outline.structures.clear();
}

void remove_unused_taps(TiledLayer& layer) {
  std::vector<bool> used(layer.outline.taps.size());
  for_each_source(layer, [&](const Source& source) { used[source.tap] = true; });
  const std::vector<int> numbers = keep_used(layer.outline.taps, used);
  for_each_source(layer, [&](Source& source) { source.tap = numbers[source.tap]; });
  remove_unused_structures(layer.outline);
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
