#include "runtime/session/port_route.h"

#include <algorithm>
#include <map>

#include "runtime/session/port_simd.h"

namespace systola {

PortRoute::PortRoute(const PortLayout& layout) {
  const auto outer = static_cast<int32_t>(layout.outer);
  const auto channels = static_cast<int32_t>(layout.channels);
  const auto inner = static_cast<int32_t>(layout.inner);
  patterns_.push_back({{0, channels, 0, inner}});
  if (inner == 1) {
    stretches_.push_back({0, outer, 0, channels});
    return;
  }
  for (int32_t i = 0; i < outer; ++i) stretches_.push_back({i * inner, inner, i * channels * inner, 1});
}

PortRoute::PortRoute(const PortLayout& layout, std::span<const float> places) {
  std::map<std::vector<Run>, uint32_t> known;
  std::vector<int32_t> offsets(layout.channels);
  std::vector<int32_t> last_offsets;
  for (int32_t pixel = 0; pixel < layout.pixels(); ++pixel) {
    const float* own = &places[pixel / layout.inner * layout.channels * layout.inner + pixel % layout.inner];
    int32_t place = -1;
    for (size_t channel = 0; channel < offsets.size(); ++channel) {
      const int32_t element = static_cast<int32_t>(own[channel * layout.inner]) - 1;
      if (place < 0) place = element;
      offsets[channel] = element < 0 ? kPadding : element - place;
    }
    if (offsets == last_offsets) {
      Stretch& last = stretches_.back();
      if (last.pixels == 1) last.step = place - last.place;
      if (place == last.place + last.pixels * last.step) {
        ++last.pixels;
        continue;
      }
    }
    const auto [entry, is_new] = known.try_emplace(find_runs(offsets), patterns_.size());
    if (is_new) patterns_.push_back(entry->first);
    stretches_.push_back({pixel, 1, place, 0, entry->second});
    last_offsets = offsets;
  }
}

std::vector<PortRoute::Run> PortRoute::find_runs(std::span<const int32_t> offsets) {
  std::vector<Run> runs;
  for (size_t channel = 0; channel < offsets.size(); ++channel) {
    const int32_t offset = offsets[channel];
    if (!runs.empty() && (offset == kPadding) == (runs.back().offset == kPadding)) {
      Run& last = runs.back();
      const int32_t step = last.channels == 1 ? offset - last.offset : last.step;
      // Neighbours in the tensor are the quickest to copy, so a run with gaps does not take the first of them.
      const bool leads_better_run = step != 1 && channel + 1 < offsets.size() && offsets[channel + 1] == offset + 1;
      if (offset == last.offset + last.channels * step && !leads_better_run) {
        last.step = step;
        ++last.channels;
        continue;
      }
    }
    runs.push_back({static_cast<int32_t>(channel), 1, offset});
  }
  return runs;
}

/// Calls `copy(stretch, run, place, floats, pixels)` with the first pixel's place in the tensor, and the run's in the
/// tile.
template <typename Copy>
void PortRoute::for_each_grid(const Tile& tile, Copy copy) const {
  auto stretch = std::prev(std::ranges::upper_bound(stretches_, tile.first_pixel, {}, &Stretch::first_pixel));
  for (ptrdiff_t done = 0; done < tile.pixels; ++stretch) {
    const ptrdiff_t skipped = tile.first_pixel + done - stretch->first_pixel;
    const ptrdiff_t pixels = std::min<ptrdiff_t>(stretch->pixels - skipped, tile.pixels - done);
    const ptrdiff_t place = stretch->place + skipped * stretch->step;
    for (const Run& run : patterns_[stretch->pattern]) {
      copy(*stretch, run, place, tile.floats + done * tile.pixel_step + run.first_channel, pixels);
    }
    done += pixels;
  }
}

void PortRoute::gather(const float* tensor, const Tile& tile) const {
  static constexpr float kZero = 0;
  for_each_grid(tile, [&](const Stretch& stretch, const Run& run, ptrdiff_t place, float* floats, ptrdiff_t pixels) {
    FloatGrid<const float> from{&kZero, 0, 0};
    if (run.offset != kPadding) from = {tensor + place + run.offset, stretch.step, run.step};
    if (pixels > 1 || run.channels > PortStrip::kLanes)
      return copy_grid(from, {floats, tile.pixel_step}, pixels, run.channels);
    // A pixel at a padded edge has many short runs, which are not worth a call.
    for (ptrdiff_t channel = 0; channel < run.channels; ++channel)
      floats[channel] = from.first[channel * from.column_step];
  });
}

void PortRoute::scatter(const Tile& tile, float* tensor) const {
  for_each_grid(tile, [&](const Stretch& stretch, const Run& run, ptrdiff_t place, const float* floats,
                          ptrdiff_t pixels) {
    copy_grid({floats, tile.pixel_step}, {tensor + place + run.offset, stretch.step, run.step}, pixels, run.channels);
  });
}

}  // namespace systola
