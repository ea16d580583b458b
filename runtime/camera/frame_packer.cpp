#include "runtime/camera/frame_packer.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <numeric>

#include "arch/artifacts/port_layout.h"
#include "support/integers.h"

namespace systola {
namespace {

constexpr size_t kLargestWordBytes = 4;
constexpr size_t kChunkBytes = BytePicks::kChunkBytes;

/// Where a stored byte is among the words. One that is always the same is the complement of its value.
using Origin = int32_t;

BytePicks::Pattern add_shuffles(const std::array<Origin, kChunkBytes>& origins, BytePicks& picks) {
  BytePicks::Pattern pattern{{}, static_cast<uint32_t>(picks.shuffles.size())};
  std::multimap<uint32_t, size_t> lanes;
  for (size_t lane = 0; lane < kChunkBytes; ++lane) {
    if (origins[lane] >= 0) lanes.emplace(origins[lane], lane);
    if (origins[lane] < 0) pattern.fixed[lane] = static_cast<uint8_t>(~origins[lane]);
  }
  for (const auto& [origin, lane] : lanes) {
    if (pattern.shuffles == 0 || origin >= picks.shuffles.back().offset + kChunkBytes) {
      picks.shuffles.push_back({{}, origin});
      picks.shuffles.back().indices.fill(BytePicks::kNothing);
      ++pattern.shuffles;
    }
    picks.shuffles.back().indices[lane] = origin - picks.shuffles.back().offset;
  }
  return pattern;
}

template <size_t WordBytes, size_t Colours>
void look_up_pixels(const Bytes& pixels, const uint8_t* table, uint8_t* to) {
  for (const uint8_t *from = pixels.data(), *end = from + pixels.size(); from != end; from += Colours) {
#pragma GCC unroll 4
    for (size_t colour = 0; colour < Colours; ++colour, to += WordBytes) {
      std::memcpy(to, table + (colour * 256 + from[colour]) * WordBytes, WordBytes);
    }
  }
}

template <size_t WordBytes>
void look_up(const Picture& fitted, const uint8_t* table, uint8_t* to) {
  if (fitted.channels == 1) return look_up_pixels<WordBytes, 1>(fitted.pixels, table, to);
  if (fitted.channels == 3) return look_up_pixels<WordBytes, 3>(fitted.pixels, table, to);
  look_up_pixels<WordBytes, 4>(fitted.pixels, table, to);
}

}  // namespace

/// Learns the port's arithmetic by packing single pixels. A *slot* is one of a pixel's stored bytes.
class FramePacker::Planner {
 public:
  Planner(const PixelTrace& trace, const Tensor& sources, const Port& port, const Architecture& arch)
      : trace_(trace),
        sources_(sources),
        port_(port),
        arch_(arch),
        layout_(port, arch.array_size),
        colours_(trace.values.size()),
        slots_(layout_.vectors_per_pixel * arch.vector_bytes()),
        places_(colours_, std::vector<Origin>(slots_)) {}

  FramePacker run() {
    size_t most = 1;
    for (size_t colour = 0; colour < colours_; ++colour) most = std::max(most, add_columns(colour));
    if (std::ranges::none_of(packer_.overflows_, &Overflow::count)) packer_.overflows_.clear();
    if (most <= kLargestWordBytes) fill_words(std::bit_ceil(most));

    Overflow none;
    zero_ = pack_pixel(std::vector<float>(layout_.channels), none);
    packer_.stored_bytes_ = layout_.pixels() * slots_;
    for (size_t first = 0; first < packer_.stored_bytes_; first += kChunkBytes) add_chunk(first);
    return std::move(packer_);
  }

 private:
  /// What one slot holds for each byte of the picture.
  using Column = std::array<uint8_t, 256>;

  /// Which column each lane of a chunk is looked up in after the shuffles, if in any.
  using LaneColumns = std::array<const Column*, kChunkBytes>;

  void fill_words(size_t word_bytes) {
    packer_.word_bytes_ = word_bytes;
    packer_.table_.resize(colours_ * 256 * word_bytes);
    for (size_t entry = 0; entry < colours_ * 256; ++entry) {
      uint8_t* word = &packer_.table_[entry * word_bytes];
      for (const Column& column : columns_[entry / 256]) *word++ = column[entry % 256];
    }
  }

  void add_chunk(size_t first) {
    std::array<Origin, kChunkBytes> origins{};
    LaneColumns columns{};
    Origin base = -1;
    for (size_t lane = 0; lane < kChunkBytes; ++lane) {
      const Origin origin = first + lane < packer_.stored_bytes_ ? origin_of(first + lane, columns[lane]) : ~0;
      origins[lane] = origin;
      if (origin >= 0 && (base < 0 || origin < base)) base = origin;
    }
    for (Origin& origin : origins) origin -= origin >= 0 ? base : 0;
    BytePicks& picks = packer_.picks_;
    const auto [entry, is_new] = patterns_.try_emplace({origins, columns}, picks.patterns.size());
    picks.chunks.push_back({static_cast<uint32_t>(std::max(base, 0)), entry->second});
    if (!is_new) return;
    picks.patterns.push_back(add_shuffles(origins, picks));
    if (packer_.table_.empty()) packer_.tables_of_patterns_.push_back(lane_tables_for(columns));
  }

  size_t lane_tables_for(const LaneColumns& columns) {
    const auto [entry, is_new] = lane_tables_.try_emplace(columns, packer_.lane_tables_.size());
    if (!is_new) return entry->second;
    LaneTables& tables = packer_.lane_tables_.emplace_back();
    for (size_t lane = 0; lane < kChunkBytes; ++lane) {
      std::iota(tables[lane].begin(), tables[lane].end(), 0);
      if (columns[lane] != nullptr) tables[lane] = *columns[lane];
    }
    return entry->second;
  }

  Bytes pack_pixel(std::vector<float> channels, Overflow& overflow) const {
    Port pixel = port_;
    pixel.shape = {layout_.channels};
    pixel.channel_axis = 0;
    const Tensor tensor{ElementType::Float32, pixel.shape, std::move(channels)};
    return arch_.format().store(pack_port(tensor, pixel, arch_, &overflow));
  }

  int64_t channel_of(size_t slot) const {
    const int64_t scalar = static_cast<int64_t>(slot) / arch_.format().stored_bytes;
    const int64_t lanes = arch_.array_size;
    return scalar / lanes / std::max(port_.digits, 1) * lanes + scalar % lanes;
  }

  /// Finds the different columns of the slots that ever hold the colour, and counts them.
  size_t add_columns(size_t colour) {
    std::vector<bool> holds_colour(layout_.blocks * arch_.array_size);
    for (int64_t element = 0; element < std::ssize(sources_.floats); ++element) {
      const auto source = static_cast<uint32_t>(sources_.floats[element]);
      if (source != 0 && (source - 1) % colours_ == colour)
        holds_colour[element / layout_.inner % layout_.channels] = true;
    }
    std::vector<Column> by_slot(slots_);
    for (size_t byte = 0; byte < 256; ++byte) {
      std::vector<float> channels(layout_.channels);
      for (size_t i = 0; i < channels.size(); ++i) channels[i] = holds_colour[i] ? trace_.values[colour][byte] : 0;
      const Bytes stored = pack_pixel(std::move(channels), packer_.overflows_.emplace_back());
      for (size_t slot = 0; slot < slots_; ++slot) by_slot[slot][byte] = stored[slot];
    }
    std::vector<Column>& columns = columns_.emplace_back();
    for (size_t slot = 0; slot < slots_; ++slot) {
      if (!holds_colour[channel_of(slot)]) continue;
      const auto found = std::ranges::find(columns, by_slot[slot]);
      places_[colour][slot] = static_cast<Origin>(found - columns.begin());
      if (found == columns.end()) columns.push_back(by_slot[slot]);
    }
    return columns.size();
  }

  Origin origin_of(size_t byte, const Column*& column) const {
    // A pixel's vectors follow one another, except that digits lie in planes of one vector for each pixel.
    const size_t together = port_.digits == 0 ? slots_ : arch_.vector_bytes();
    const auto pixel = static_cast<int64_t>(byte / together) % layout_.pixels();
    const size_t slot = byte / together / layout_.pixels() * together + byte % together;
    const int64_t channel = channel_of(slot);
    if (channel >= layout_.channels) return ~Origin{zero_[slot]};
    const int64_t element =
        (pixel / layout_.inner * layout_.channels + channel) * layout_.inner + pixel % layout_.inner;
    const auto source = static_cast<Origin>(sources_.floats[element]) - 1;
    if (source < 0) return ~Origin{zero_[slot]};
    const Origin place = places_[source % colours_][slot];
    if (!packer_.table_.empty()) return source * static_cast<Origin>(packer_.word_bytes_) + place;
    column = &columns_[source % colours_][place];
    return source;
  }

  const PixelTrace& trace_;
  const Tensor& sources_;
  const Port& port_;
  const Architecture& arch_;
  PortLayout layout_;
  size_t colours_;
  size_t slots_;
  std::vector<std::vector<Origin>> places_;  ///< for each colour and each slot, the index of its column
  std::vector<std::vector<Column>> columns_;
  Bytes zero_;  ///< a pixel of zeros
  std::map<std::pair<std::array<Origin, kChunkBytes>, LaneColumns>, uint32_t> patterns_;
  std::map<LaneColumns, size_t> lane_tables_;
  FramePacker packer_;
};

std::optional<FramePacker> FramePacker::plan(const PixelTrace& trace, const Port& port, const Architecture& arch) {
  const auto sources = trace.sources.find(port.name);
  if (sources == trace.sources.end()) return std::nullopt;
  return Planner(trace, sources->second, port, arch).run();
}

void FramePacker::look_up_lanes(uint8_t* stored) const {
  for (const BytePicks::Chunk& chunk : picks_.chunks) {
    const LaneTables& tables = lane_tables_[tables_of_patterns_[chunk.pattern]];
    // Loads are what this waits for, so four lanes share one.
#pragma GCC unroll 4
    for (size_t first = 0; first < kChunkBytes; first += 4) {
      uint32_t bytes = 0;
      std::memcpy(&bytes, stored + first, 4);
#pragma GCC unroll 4
      for (size_t lane = first; lane < first + 4; ++lane, bytes >>= 8) stored[lane] = tables[lane][bytes & 0xff];
    }
    stored += kChunkBytes;
  }
}

void FramePacker::pack(const Picture& fitted, Bytes& stored, Overflow& overflow) {
  words_.resize(fitted.pixels.size() * word_bytes_ + kChunkBytes);
  constexpr std::array kLookUps = {look_up<1>, look_up<2>, look_up<kLargestWordBytes>};
  if (table_.empty()) {
    std::ranges::copy(fitted.pixels, words_.begin());
  } else {
    kLookUps[std::countr_zero(word_bytes_)](fitted, table_.data(), words_.data());
  }
  stored.resize(picks_.chunks.size() * kChunkBytes);
  pick_bytes(picks_, words_.data(), stored.data());
  if (table_.empty()) look_up_lanes(stored.data());
  stored.resize(stored_bytes_);

  if (overflows_.empty()) return;
  std::vector<int64_t> counts(overflows_.size());
  for (size_t at = 0; at < fitted.pixels.size(); at += fitted.channels) {
    for (int colour = 0; colour < fitted.channels; ++colour) ++counts[colour * 256 + fitted.pixels[at + colour]];
  }
  for (size_t entry = 0; entry < counts.size(); ++entry) {
    if (overflows_[entry].count > 0) overflow.merge({counts[entry], overflows_[entry].worst, overflows_[entry].limit});
  }
}

}  // namespace systola
