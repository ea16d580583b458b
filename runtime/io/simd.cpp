#include "runtime/io/simd.h"

#include <algorithm>
#include <utility>

// Wider vectors than these gain nothing on loops that wait for memory.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/io/simd.cpp"
#include <hwy/foreach_target.h>
// Highway requires this order.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systola::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Rows of floats have room for a whole vector at their last value.
constexpr size_t kSlack = 16;

// No loop fuses a product with its sum, so every processor gives the same pixels.

/// A count of 0 taps stands for that of the blends.
template <size_t Taps>
void blend_rows(const FrameView& frame, const Blends& rows, size_t y, float* HWY_RESTRICT to) {
  const hn::ScalableTag<float> reals;
  const hn::Rebind<int32_t, decltype(reals)> integers;
  const hn::Rebind<uint8_t, decltype(reals)> bytes;
  const size_t taps = Taps != 0 ? Taps : rows.taps;
  const size_t length = static_cast<size_t>(frame.width) * frame.channels;
  const size_t step = frame.row_bytes != 0 ? frame.row_bytes : length;
  const uint8_t* from = frame.row(rows.firsts[y]);
  const float* weights = &rows.weights[y * taps];
  size_t at = 0;
  for (; at + hn::Lanes(reals) <= length; at += hn::Lanes(reals)) {
    auto sum = hn::Zero(reals);
#pragma GCC unroll 4
    for (size_t tap = 0; tap < taps; ++tap) {
      const auto values = hn::ConvertTo(reals, hn::PromoteTo(integers, hn::LoadU(bytes, from + tap * step + at)));
      sum = hn::Add(sum, hn::Mul(hn::Set(reals, weights[tap]), values));
    }
    hn::StoreU(sum, reals, to + at);
  }
  for (; at < length; ++at) {
    to[at] = 0;
    for (size_t tap = 0; tap < taps; ++tap) to[at] += weights[tap] * static_cast<float>(from[tap * step + at]);
  }
}

/// A vector holds one pixel. Its spare lanes land on the next pixel, which then overwrites them.
template <size_t Taps>
void blend_columns(const float* HWY_RESTRICT row, const Blends& columns, size_t channels, float* HWY_RESTRICT to) {
  const hn::CappedTag<float, 4> reals;
  const size_t taps = Taps != 0 ? Taps : columns.taps;
  const float* weights = columns.weights.data();
  for (const size_t first : columns.firsts) {
    size_t channel = 0;
    do {
      const float* from = row + first * channels + channel;
      auto sum = hn::Mul(hn::Set(reals, weights[0]), hn::LoadU(reals, from));
#pragma GCC unroll 6
      for (size_t tap = 1; tap < taps; ++tap) {
        sum = hn::Add(sum, hn::Mul(hn::Set(reals, weights[tap]), hn::LoadU(reals, from + tap * channels)));
      }
      hn::StoreU(sum, reals, to + channel);
      channel += hn::Lanes(reals);
    } while (hn::Lanes(reals) < 4 && channel < channels);
    weights += taps;
    to += channels;
  }
}

void round_to_bytes(const float* HWY_RESTRICT from, size_t length, uint8_t* HWY_RESTRICT to) {
  const hn::ScalableTag<float> reals;
  const hn::Rebind<int32_t, decltype(reals)> integers;
  const hn::Rebind<uint8_t, decltype(reals)> bytes;
  constexpr float kHalf = 0.5F;
  size_t at = 0;
  for (; at + hn::Lanes(reals) <= length; at += hn::Lanes(reals)) {
    const auto raised = hn::Add(hn::LoadU(reals, from + at), hn::Set(reals, kHalf));
    hn::StoreU(hn::DemoteTo(bytes, hn::ConvertTo(integers, raised)), bytes, to + at);
  }
  for (; at < length; ++at) to[at] = static_cast<uint8_t>(std::min(from[at] + kHalf, 255.0F));
}

void blend_pixels(const FrameView& frame, const Blends& rows, const Blends& columns, uint8_t* to, size_t row_bytes) {
  // Unrolled for the usual counts of taps.
  constexpr std::array kRowLoops = {blend_rows<0>, blend_rows<0>, blend_rows<2>, blend_rows<3>, blend_rows<4>};
  constexpr std::array kColumnLoops = {blend_columns<0>, blend_columns<0>, blend_columns<2>, blend_columns<3>,
                                       blend_columns<4>, blend_columns<5>, blend_columns<6>};
  const size_t channels = frame.channels;
  const size_t length = columns.firsts.size() * channels;
  std::vector<float> wide(frame.width * channels + kSlack);
  std::vector<float> narrow(length + kSlack);
  for (size_t y = 0; y < rows.firsts.size(); ++y) {
    kRowLoops[rows.taps < kRowLoops.size() ? rows.taps : 0](frame, rows, y, wide.data());
    kColumnLoops[columns.taps < kColumnLoops.size() ? columns.taps : 0](wide.data(), columns, channels, narrow.data());
    round_to_bytes(narrow.data(), length, to + y * row_bytes);
  }
}

void swap_red_and_blue(std::span<uint8_t> pixels, size_t channels) {
  const hn::ScalableTag<uint8_t> bytes;
  const size_t step = 3 * hn::Lanes(bytes);
  size_t at = 0;
  for (; channels == 3 && at + step <= pixels.size(); at += step) {
    auto red = hn::Zero(bytes);
    auto green = red;
    auto blue = red;
    hn::LoadInterleaved3(bytes, &pixels[at], red, green, blue);
    hn::StoreInterleaved3(blue, green, red, bytes, &pixels[at]);
  }
  for (; at < pixels.size(); at += channels) std::swap(pixels[at], pixels[at + 2]);
}

void pick_bytes(const BytePicks& picks, const uint8_t* HWY_RESTRICT source, uint8_t* HWY_RESTRICT to) {
  const std::span patterns = picks.patterns;
  const std::span all_shuffles = picks.shuffles;
  for (const BytePicks::Chunk chunk : picks.chunks) {
    const BytePicks::Pattern& pattern = patterns[chunk.pattern];
    const auto shuffles = all_shuffles.subspan(pattern.first_shuffle, pattern.shuffles);
#if HWY_TARGET == HWY_SCALAR
    std::ranges::copy(pattern.fixed, to);
    for (const BytePicks::Shuffle& shuffle : shuffles) {
      for (size_t lane = 0; lane < BytePicks::kChunkBytes; ++lane) {
        const uint8_t index = shuffle.indices[lane];
        if (index != BytePicks::kNothing) to[lane] = source[chunk.base + shuffle.offset + index];
      }
    }
#else
    const hn::FixedTag<uint8_t, BytePicks::kChunkBytes> bytes;
    auto picked = hn::LoadU(bytes, pattern.fixed.data());
    for (const BytePicks::Shuffle& shuffle : shuffles) {
      const auto stretch = hn::LoadU(bytes, source + chunk.base + shuffle.offset);
      picked = hn::Or(picked, hn::TableLookupBytesOr0(stretch, hn::LoadU(bytes, shuffle.indices.data())));
    }
    hn::StoreU(picked, bytes, to);
#endif
    to += BytePicks::kChunkBytes;
  }
}

}  // namespace
}  // namespace systola::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systola {

HWY_EXPORT(blend_pixels);
HWY_EXPORT(swap_red_and_blue);
HWY_EXPORT(pick_bytes);

void blend_pixels(const FrameView& frame, const Blends& rows, const Blends& columns, uint8_t* to, size_t row_bytes) {
  HWY_DYNAMIC_DISPATCH(blend_pixels)(frame, rows, columns, to, row_bytes);
}

void swap_red_and_blue(std::span<uint8_t> pixels, size_t channels) {
  HWY_DYNAMIC_DISPATCH(swap_red_and_blue)(pixels, channels);
}

void pick_bytes(const BytePicks& picks, const uint8_t* source, uint8_t* to) {
  HWY_DYNAMIC_DISPATCH(pick_bytes)(picks, source, to);
}

}  // namespace systola
#endif
