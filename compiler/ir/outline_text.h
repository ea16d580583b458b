#pragma once

// What the printers of the tiled IR and of the IRs that are made from it share.

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/tiled_network.h"
#include "support/text.h"

namespace systola {

/// One number if all are the same, else their range.
std::string values_text(const LaneValues& values);

/// The first few items, and how many follow.
template <typename Item, typename Print>
std::string list_text(const std::vector<Item>& items, Print print) {
  constexpr size_t kShown = 4;
  std::vector<std::string> texts;
  for (size_t i = 0; i < std::min(items.size(), kShown); ++i) texts.push_back(print(items[i]));
  if (items.size() > kShown) texts.push_back(fmt::format("and {} more", items.size() - kShown));
  return join(texts, " ");
}

std::string source_text(const Source& source);
std::string tile_text(const ComputedTile& tile);

/// A heading that starts with `noun`, and a line for each structure and each tap.
std::string outline_text(std::string_view noun, const LayerOutline& outline);

/// Without an end of line.
std::string buffer_text(size_t id, const Buffer& buffer, int channels);

std::string ports_text(std::string_view direction, const std::vector<BoundPort>& ports);

/// How many items all the blocks have together.
template <typename Item>
int64_t count_items(const std::vector<std::vector<Item>>& blocks) {
  int64_t count = 0;
  for (const std::vector<Item>& items : blocks) count += std::ssize(items);
  return count;
}

}  // namespace systola
