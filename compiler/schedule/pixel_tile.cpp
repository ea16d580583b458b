#include "compiler/schedule/pixel_tile.h"

#include <algorithm>
#include <tuple>

namespace systola {
namespace {

/// Loading this many unwanted vectors is cheaper than another instruction and burst.
constexpr int kBridgedGap = 4;

int input_end(const Run& run) { return run.in + (run.count - 1) * run.in_step + 1; }

/// Adds the pixels that `run` reads, unless the window would outgrow `largest`, and makes the run count from its start.
/// Runs arrive in the order of their first pixels.
bool add_to_window(StagedWindow& window, TileRun& run, int largest) {
  const bool extends = !window.spans.empty() && run.in <= window.spans.back().end + kBridgedGap;
  const Extent before = extends ? window.spans.back() : Extent{run.in, run.in};
  const Extent after{before.begin, std::max<int64_t>(before.end, input_end(run))};
  const auto size = static_cast<int>(window.size + after.size() - before.size());
  if (size > largest / window.pitch) return false;
  if (extends) window.spans.pop_back();
  window.spans.push_back(after);
  window.size = size;
  run.in = static_cast<int>(size - (after.end - run.in));
  return true;
}

}  // namespace

PixelTiler::PixelTiler(const MachineLayer& layer, const std::vector<Home>& homes, int largest_window, PortStaging ports)
    : outline_(layer.outline),
      homes_(homes),
      largest_window_(largest_window),
      ports_(ports),
      readers_(outline_.taps.size(), Reader::VectorUnit) {
  for (const auto& products : layer.contraction.products) {
    for (const Product& product : products) readers_[product.source.tap] = Reader::Array;
  }
}

int PixelTiler::pitch_of(BufferId source) const {
  const int64_t step = homes_[source].pixel_step;
  return ports_ == PortStaging::ByPixel && step <= largest_window_ ? static_cast<int>(step) : 1;
}

PixelTile PixelTiler::one(int tile_pixels, int index) const {
  return std::move(cut(tile_pixels, index, index + 1).front());
}

std::vector<PixelTile> PixelTiler::all(int tile_pixels) const {
  return cut(tile_pixels, 0, ceil_div(outline_.pixels, tile_pixels));
}

std::vector<PixelTile> PixelTiler::cut(int tile_pixels, int first_index, int end_index) const {
  std::vector<PixelTile> tiles;
  for (int index = first_index; index < end_index; ++index) {
    const int first = index * tile_pixels;
    tiles.push_back({first, std::min(tile_pixels, outline_.pixels - first)});
    tiles.back().taps.resize(outline_.taps.size());
  }
  const int begin = tiles.front().first;
  const int end = tiles.back().first + tiles.back().count;
  for (size_t tap = 0; tap < outline_.taps.size(); ++tap) {
    const Home& home = homes_[outline_.taps[tap].source];
    const bool staged = !home.is_local();
    const int window_pixels = largest_window_ / pitch_of(outline_.taps[tap].source);
    for (const Run& run : outline_.taps[tap].runs) {
      // How many of the run's vectors land before an output pixel.
      const auto before = [&](int pixel) {
        if (pixel <= run.out) return 0;
        return run.out_step == 0 ? run.count : std::min(run.count, ceil_div(pixel - run.out, run.out_step));
      };
      const int longest = staged && run.in_step > 0 ? (window_pixels - 1) / run.in_step + 1 : run.count;
      for (int i = before(begin), stop = before(end); i < stop;) {
        const int out = run.out + i * run.out_step;
        PixelTile& tile = tiles[out / tile_pixels - first_index];
        const int in = run.in + i * run.in_step;
        const int count = home.unbroken(in, run.in_step, std::min(longest, before(tile.first + tile.count) - i));
        tile.taps[tap].push_back({{out - tile.first, in, count, run.out_step, run.in_step}});
        i += count;
      }
    }
  }
  for (PixelTile& tile : tiles) gather_windows(tile);
  return tiles;
}

void PixelTiler::gather_windows(PixelTile& tile) const {
  struct Read {
    BufferId source;
    Reader reader;
    int in;
    TileRun* run;
  };
  std::vector<Read> reads;
  for (size_t tap = 0; tap < tile.taps.size(); ++tap) {
    const BufferId source = outline_.taps[tap].source;
    if (homes_[source].is_local()) continue;
    for (TileRun& run : tile.taps[tap]) reads.push_back({source, readers_[tap], run.in, &run});
  }
  std::stable_sort(reads.begin(), reads.end(), [](const Read& a, const Read& b) {
    return std::tie(a.source, a.reader, a.in) < std::tie(b.source, b.reader, b.in);
  });
  std::vector<StagedWindow>& windows = tile.windows;
  for (const Read& read : reads) {
    const bool alike = !windows.empty() && windows.back().source == read.source && windows.back().reader == read.reader;
    if (!alike || !add_to_window(windows.back(), *read.run, largest_window_)) {
      windows.push_back({read.source, read.reader, homes_[read.source].blocks, pitch_of(read.source)});
      add_to_window(windows.back(), *read.run, largest_window_);
    }
    read.run->window = static_cast<int>(windows.size()) - 1;
  }
}

}  // namespace systola
