#include "compiler/lower/turn.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

namespace systola {
namespace {

/// Below this, neighbouring lanes seldom come from one vector.
constexpr double kLowAffinity = 0.3;

/// For one block of the result, the tiles that it takes, and which of their rows each gives to which pixel.
using TileRows = std::map<std::tuple<BufferId, int, int>, Pairs>;

int columns_of(const Layout& layout, int64_t block, int lanes) {
  return static_cast<int>(std::min<int64_t>(lanes, layout.channels - block * lanes));
}

/// Nothing unless each vector of the result is one channel of neighbouring pixels.
std::optional<std::vector<TileRows>> find_tile_rows(const View& view, const Layout& layout, int lanes) {
  std::vector<TileRows> blocks(layout.blocks(lanes));
  for (int64_t block = 0; block < std::ssize(blocks); ++block) {
    for (int pixel = 0; pixel < layout.pixels; ++pixel) {
      const int64_t element = layout.element(pixel, block * lanes);
      const Place first = view.at(element);
      if (first.buffer == kNoBuffer) return std::nullopt;
      for (int lane = 1; lane < columns_of(layout, block, lanes); ++lane) {
        const Place expected{first.buffer, first.pixel + lane, first.channel};
        if (view.at(element + lane * layout.channel_stride) != expected) return std::nullopt;
      }
      blocks[block][{first.buffer, first.channel / lanes, first.pixel}].push_back({pixel, first.channel % lanes});
    }
  }
  return blocks;
}

/// A gathering copy moves at best one element a cycle, and a tile takes about as many cycles as it has columns.
bool is_worth_turning(int64_t tiles, const Layout& layout, int lanes) {
  return tiles * std::min<int64_t>(lanes, layout.channels) < layout.pixels * layout.channels ||
         (layout.pixels == 1 && layout.channels > 2);
}

std::optional<View> turn_in_place(NetworkBuilder& builder, const View& view, const Layout& layout) {
  const int lanes = builder.lanes();
  const auto blocks = find_tile_rows(view, layout, lanes);
  if (!blocks) return std::nullopt;
  int64_t tiles = 0;
  for (const TileRows& rows : *blocks) tiles += std::ssize(rows);
  if (!is_worth_turning(tiles, layout, lanes)) return view;

  const BufferId identity = builder.identity_matrix();
  DraftLayer layer = builder.start_sums(view.shape, layout);
  layer.outline.operators = "Transpose";
  std::map<Pairs, int> taps;
  for (int64_t block = 0; block < std::ssize(*blocks); ++block) {
    for (const auto& [tile, pairs] : (*blocks)[block]) {
      const auto [tap, is_new] = taps.try_emplace(pairs, taps.size());
      if (is_new) layer.outline.taps.push_back({identity, find_runs(pairs)});
      layer.contraction.products[block].push_back({{tap->second, 0}, static_cast<int>(layer.computed_tiles.size())});
      const auto& [buffer, source_block, first_pixel] = tile;
      layer.computed_tiles.push_back({buffer, source_block, first_pixel, columns_of(layout, block, lanes)});
    }
  }
  return builder.finish_layer(std::move(layer));
}

/// A copy with its lanes along `from`, in which neighbours along `to` are neighbouring pixels.
View line_up(NetworkBuilder& builder, const View& view, int from, int to) {
  op::Transpose there{std::vector<int>(view.shape.size())};
  std::iota(there.permutation.begin(), there.permutation.end(), 0);
  std::erase_if(there.permutation, [&](int axis) { return axis == from || axis == to; });
  there.permutation.insert(there.permutation.end(), {to, from});
  op::Transpose back = there;
  Shape shape;
  for (const int axis : there.permutation) {
    back.permutation[axis] = static_cast<int>(shape.size());
    shape.push_back(view.shape[axis]);
  }
  const Layout layout = layout_along(shape, static_cast<int>(shape.size()) - 1);
  const View copy = builder.copy(make_operand(transpose_view(view, there, shape), shape, layout), shape, layout);
  return transpose_view(copy, back, view.shape);
}

}  // namespace

View turn(NetworkBuilder& builder, const View& view, const Layout& layout) {
  if (!builder.target().has(Capability::ComputedWeights) || layout.channels == 1) return view;
  if (element_count(view.shape) != layout.pixels * layout.channels) return view;
  if (view.is_plain() && view.layout == layout) return view;
  const Shape around{layout.pixels / layout.channel_stride, layout.channels, layout.channel_stride};
  if (lane_affinity(reshape_view(view, around), 1) >= kLowAffinity) return view;
  if (const std::optional<View> turned = turn_in_place(builder, view, layout)) return *turned;

  constexpr int64_t kLeastSide = 4;
  const std::optional<int> to = axis_of(layout, view.shape);
  const int from = to ? builder.natural_axis(view, {*to}) : kNoAxis;
  if (from == kNoAxis || std::min(view.shape[from], layout.channels) < kLeastSide) return view;
  const View lined_up = line_up(builder, view, from, *to);
  return turn_in_place(builder, lined_up, layout).value_or(lined_up);
}

}  // namespace systola
