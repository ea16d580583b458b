#include "compiler/int8/reference/panels.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "compiler/ir/tables.h"
#include "support/widest_vectors.h"

namespace systola::int8 {
namespace {

/// Taps that reach the same pixels can share a left matrix. Those that reach most pixels count as reaching all.
struct TapKinds {
  explicit TapKinds(const LayerOutline& outline) {
    std::map<std::vector<int>, int> known;
    for (const Tap& tap : outline.taps) {
      std::vector<int> reached;
      for_each_pixel_pair(tap, [&](int64_t, int64_t out) { reached.push_back(static_cast<int>(out)); });
      if (!std::ranges::is_sorted(reached)) std::ranges::sort(reached);
      reached.erase(std::unique(reached.begin(), reached.end()), reached.end());
      if (2 * std::ssize(reached) > outline.pixels) {
        reached.resize(outline.pixels);
        std::iota(reached.begin(), reached.end(), 0);
      }
      const auto [found, is_new] = known.try_emplace(reached, pixels.size());
      if (is_new) pixels.push_back(std::move(reached));
      of_tap.push_back(found->second);
    }
  }

  std::vector<int> of_tap;
  std::vector<std::vector<int>> pixels;  ///< of each kind
};

/// `row_of` gives the row of each pixel that the tap reaches.
RowReads reads_of(const Tap& tap, const std::vector<int>& row_of, size_t rows) {
  RowReads reads{std::vector<int>(rows + 1)};
  for_each_pixel_pair(tap, [&](int64_t, int64_t out) { ++reads.starts[row_of[out] + 1]; });
  std::partial_sum(reads.starts.begin(), reads.starts.end(), reads.starts.begin());
  reads.inputs.resize(reads.starts.back());
  std::vector<int> next = reads.starts;
  for_each_pixel_pair(tap, [&](int64_t in, int64_t out) { reads.inputs[next[row_of[out]]++] = static_cast<int>(in); });
  return reads;
}

int used_rows(const Stage& stage, int tile, int lanes) {
  if (stage.work == Work::ComputedTiles) return lanes;
  const float* weights = &stage.weights[int64_t{tile} * lanes * lanes];
  int end = lanes * lanes;
  while (end > 0 && weights[end - 1] == 0) --end;
  return (end + lanes - 1) / lanes;
}

/// Gives a panel that has its pixels, blocks and products the rest.
void add_strips(Panel& panel, const Stage& stage, int lanes, std::vector<int>& row_of) {
  for (size_t row = 0; row < panel.pixels.size(); ++row) row_of[panel.pixels[row]] = static_cast<int>(row);
  panel.strips.resize(panel.products.size() / panel.blocks.size());
  std::map<int, int> reads_of_tap;
  for (size_t index = 0; index < panel.strips.size(); ++index) {
    const Source& source = stage.products[panel.blocks[0]][panel.product(0, index)].source;
    const Tap& tap = stage.outline.taps[source.tap];
    const auto [found, is_new] = reads_of_tap.try_emplace(source.tap, panel.reads.size());
    if (is_new) panel.reads.push_back(reads_of(tap, row_of, panel.pixels.size()));
    Strip& strip = panel.strips[index] = {tap.source, source.block, found->second, panel.depth};
    for (size_t block = 0; block < panel.blocks.size() && strip.width < lanes; ++block) {
      const int tile = stage.products[panel.blocks[block]][panel.product(block, index)].tile;
      strip.width = std::max(strip.width, used_rows(stage, tile, lanes));
    }
    panel.depth += strip.width;
  }
}

}  // namespace

int Panel::rows_at_a_time() const {
  constexpr int kCachedValues = 1 << 17;
  constexpr int kFewestRows = 256;
  constexpr int kMostRows = 1024;
  return std::clamp(kCachedValues / std::max(depth, 1), kFewestRows, kMostRows);
}

std::vector<Panel> make_panels(const Stage& stage, int lanes) {
  const TapKinds kinds(stage.outline);
  using Place = std::tuple<BufferId, int, int>;  // a source's buffer, block and tap
  std::map<std::vector<Place>, size_t> known;
  std::vector<Panel> panels;
  for (int block = 0; block < stage.outline.blocks; ++block) {
    std::map<int, std::vector<std::pair<Place, int>>> by_kind;
    for (int index = 0; index < std::ssize(stage.products[block]); ++index) {
      const Source& source = stage.products[block][index].source;
      const Place place{stage.outline.taps[source.tap].source, source.block, source.tap};
      by_kind[kinds.of_tap[source.tap]].emplace_back(place, index);
    }
    for (auto& [kind, products] : by_kind) {
      std::ranges::sort(products);
      std::vector<Place> places;
      for (const auto& product : products) places.push_back(product.first);
      const auto [found, is_new] = known.try_emplace(std::move(places), panels.size());
      if (is_new) panels.push_back({kinds.pixels[kind]});
      Panel& panel = panels[found->second];
      panel.blocks.push_back(block);
      for (const auto& product : products) panel.products.push_back(product.second);
    }
  }
  std::vector<int> row_of(stage.outline.pixels);
  for (Panel& panel : panels) add_strips(panel, stage, lanes, row_of);
  return panels;
}

std::vector<float> panel_weights(const StageNetwork& network, const Stage& stage, const Panel& panel,
                                 const std::vector<Table>& tables) {
  const int64_t lanes = network.lanes;
  const int64_t columns = std::ssize(panel.blocks) * lanes;
  std::vector<float> weights(panel.depth * columns);
  for (size_t index = 0; index < panel.strips.size(); ++index) {
    const Strip& strip = panel.strips[index];
    for (int64_t block = 0; block < std::ssize(panel.blocks); ++block) {
      const int tile = stage.products[panel.blocks[block]][panel.product(block, index)].tile;
      float* corner = weights.data() + strip.first_column * columns + block * lanes;
      if (stage.work == Work::Tiles) {
        const float* rows = &stage.weights[tile * lanes * lanes];
        for (int i = 0; i < strip.width; ++i) std::copy_n(rows + i * lanes, lanes, corner + i * columns);
        continue;
      }
      const ComputedTile& computed = stage.computed_tiles[tile];
      const float* vectors =
          &tables[computed.buffer][vector_at(network, computed.buffer, computed.block, computed.first_pixel)];
      for (int i = 0; i < lanes; ++i) {
        for (int j = 0; j < computed.columns; ++j) corner[i * columns + j] = vectors[j * lanes + i];
      }
    }
  }
  return weights;
}

SYSTOLA_WIDEST_VECTORS void gather_rows(const StageNetwork& network, const Panel& panel,
                                        const std::vector<Table>& tables, int first, int count,
                                        std::vector<float>& rows) {
  const int64_t lanes = network.lanes;
  rows.resize(std::max<size_t>(rows.size(), int64_t{count} * panel.depth));
  for (const Strip& strip : panel.strips) {
    const float* block = &tables[strip.buffer][vector_at(network, strip.buffer, strip.block, 0)];
    const RowReads& reads = panel.reads[strip.reads];
    const int width = strip.width;
    for (int64_t row = 0; row < count; ++row) {
      float* __restrict to = rows.data() + row * panel.depth + strip.first_column;
      const int start = reads.starts[first + row];
      const int end = reads.starts[first + row + 1];
      if (start == end) std::fill_n(to, width, 0.0F);
      for (int read = start; read < end; ++read) {
        const float* from = block + reads.inputs[read] * lanes;
        for (int i = 0; i < width; ++i) to[i] = read == start ? from[i] : to[i] + from[i];
      }
    }
  }
}

SYSTOLA_WIDEST_VECTORS void scatter_rows(const StageNetwork& network, const Panel& panel,
                                         const std::vector<float>& rows, int first, int count,
                                         std::vector<Table>& tables) {
  const int64_t lanes = network.lanes;
  for (const Strip& strip : panel.strips) {
    if (tables[strip.buffer].empty()) continue;
    float* block = &tables[strip.buffer][vector_at(network, strip.buffer, strip.block, 0)];
    const RowReads& reads = panel.reads[strip.reads];
    for (int64_t row = 0; row < count; ++row) {
      const float* from = rows.data() + row * panel.depth + strip.first_column;
      for (int read = reads.starts[first + row]; read < reads.starts[first + row + 1]; ++read) {
        float* __restrict to = block + reads.inputs[read] * lanes;
        for (int i = 0; i < strip.width; ++i) to[i] += from[i];
      }
    }
  }
}

}  // namespace systola::int8
