#include "compiler/lower/operand.h"

#include <llvm/ADT/DenseSet.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "support/integers.h"

namespace systola {
namespace {

TableOperand plain_operand(const View& view) {
  TableOperand operand{view.layout.pixels, {{view.buffer, identity_pairs(view.layout.pixels)}}, {}, true};
  for (int channel = 0; channel < view.layout.channels; ++channel) operand.channels.push_back({{0, channel}});
  return operand;
}

/// The pixels of one channel of a table, by the buffer and the channel that hold them.
std::map<std::pair<BufferId, int>, Pairs> split_channel(const View& view, const Offsets& offsets, int64_t channel) {
  std::map<std::pair<BufferId, int>, Pairs> parts;
  auto part = parts.end();
  for (int pixel = 0; pixel < std::ssize(offsets.pixel_offsets); ++pixel) {
    const Place place = view.at(offsets.pixel_offsets[pixel] + offsets.channel_offsets[channel]);
    if (place.buffer == kNoBuffer) continue;
    const std::pair key(place.buffer, place.channel);
    if (part == parts.end() || part->first != key) part = parts.try_emplace(key).first;
    part->second.push_back({pixel, place.pixel});
  }
  return parts;
}

}  // namespace

TableOperand make_operand(const View& view, const Shape& shape, const Layout& layout) {
  if (view.is_plain() && view.layout == layout) return plain_operand(view);
  const Offsets offsets = broadcast_offsets(layout, shape, view.shape);
  TableOperand operand{layout.pixels, {}, std::vector<std::vector<TableOperand::Term>>(layout.channels)};
  std::map<TableOperand::PixelMap, int> numbers;
  for (int64_t channel = 0; channel < layout.channels; ++channel) {
    for (auto& [holder, pairs] : split_channel(view, offsets, channel)) {
      const auto entry = numbers.try_emplace({holder.first, std::move(pairs)}, numbers.size()).first;
      operand.channels[channel].push_back({entry->second, holder.second});
    }
  }
  operand.maps.resize(numbers.size());
  for (const auto& [map, number] : numbers) operand.maps[number] = map;
  return operand;
}

PairTracer::PairTracer(const TableOperand& operand) : operand_(operand), first_hop_(operand.pixels + 1) {
  for (const TableOperand::PixelMap& map : operand.maps) {
    for (const Pair& pair : map.pairs) ++first_hop_[pair.out];
  }
  // Each entry starts as the end of its pixel's hops, and filling moves it to their beginning.
  std::partial_sum(first_hop_.begin(), first_hop_.end(), first_hop_.begin());
  hops_.resize(first_hop_.back());
  for (int map = 0; map < std::ssize(operand.maps); ++map) {
    for (const Pair& pair : operand.maps[map].pairs) hops_[--first_hop_[pair.out]] = {map, pair.in};
  }
}

std::vector<Tap> PairTracer::taps(const Pairs& pairs) const {
  std::vector<Pairs> traced(operand_.maps.size());
  for (const Pair& pair : pairs) {
    for (int64_t hop = first_hop_[pair.in]; hop < first_hop_[pair.in + 1]; ++hop) {
      traced[hops_[hop].map].push_back({pair.out, hops_[hop].pixel});
    }
  }
  std::vector<Tap> taps(traced.size());
  for (size_t map = 0; map < traced.size(); ++map) taps[map] = {operand_.maps[map].buffer, find_runs(traced[map])};
  return taps;
}

std::optional<std::vector<Source>> aligned_blocks(const TableOperand& operand, int lanes) {
  std::vector<Source> sources;
  for (int channel = 0; channel < std::ssize(operand.channels); ++channel) {
    if (operand.channels[channel].size() != 1) return std::nullopt;
    const TableOperand::Term& term = operand.channels[channel].front();
    const Source source{term.map, term.channel / lanes};
    if (channel % lanes == 0) sources.push_back(source);
    const bool whole = std::ssize(operand.maps[term.map].pairs) == operand.pixels;
    if (!whole || source != sources.back() || term.channel % lanes != channel % lanes) return std::nullopt;
  }
  return sources;
}

OperandCost estimate_cost(const TableOperand& operand, int lanes) {
  // A weight tile takes N + 1 cycles to load, however few vectors follow it.
  const auto pass = [&](int64_t vectors) { return std::max<int64_t>(vectors, lanes + 1); };
  OperandCost cost{.plain = ceil_div<int64_t>(std::ssize(operand.channels), lanes) * pass(operand.pixels)};
  llvm::DenseSet<std::pair<int, int>> read_by_any;
  llvm::DenseSet<std::pair<int, int>> read_by_block;
  for (int channel = 0; channel < std::ssize(operand.channels); ++channel) {
    if (channel % lanes == 0) read_by_block.clear();
    for (const TableOperand::Term& term : operand.channels[channel]) {
      if (!read_by_block.insert({term.map, term.channel / lanes}).second) continue;
      const int64_t cycles = pass(std::ssize(operand.maps[term.map].pairs));
      cost.diagonal += cycles;
      if (read_by_any.insert({term.map, term.channel / lanes}).second) cost.dense += cycles;
    }
  }
  return cost;
}

}  // namespace systola
