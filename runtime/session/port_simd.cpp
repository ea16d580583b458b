#include "runtime/session/port_simd.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "arch/int8/arithmetic.h"

// Wider vectors than these gain nothing on loops that wait for memory.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/session/port_simd.cpp"
#include <hwy/foreach_target.h>
// Highway requires this order.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systola::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

bool are_finite(std::span<const float> values) {
  const hn::ScalableTag<float> reals;
  const size_t step = 4 * hn::Lanes(reals);
  auto found = hn::Zero(reals);
  size_t at = 0;
  for (; at + step <= values.size(); at += step) {
#pragma GCC unroll 4
    for (size_t part = 0; part < step; part += hn::Lanes(reals)) {
      // Only a finite number gives zero, and the bits of a NaN outlast any others.
      found = hn::Or(found, hn::Mul(hn::LoadU(reals, &values[at + part]), hn::Zero(reals)));
    }
  }
  return hn::AllTrue(reals, hn::Eq(found, hn::Zero(reals))) &&
         std::ranges::all_of(values.subspan(at), [](float value) { return std::isfinite(value); });
}

/// Each row has from `Piece` to twice as many floats, side by side, so two copies that may overlap cover it.
template <ptrdiff_t Piece>
void copy_short_rows(FloatGrid<const float> from, FloatGrid<float> to, ptrdiff_t rows, ptrdiff_t columns) {
  const ptrdiff_t last = columns - Piece;
  const float* HWY_RESTRICT read = from.first;
  float* HWY_RESTRICT written = to.first;
#pragma GCC unroll 2
  for (; rows > 0; --rows, read += from.row_step, written += to.row_step) {
    std::memcpy(written, read, Piece * sizeof(float));
    std::memcpy(written + last, read + last, Piece * sizeof(float));
  }
}

void copy_singly(FloatGrid<const float> from, FloatGrid<float> to, ptrdiff_t rows, ptrdiff_t columns) {
  // The longer side is the inner loop.
  if (rows < columns) {
    std::swap(rows, columns);
    std::swap(from.row_step, from.column_step);
    std::swap(to.row_step, to.column_step);
  }
  for (ptrdiff_t column = 0; column < columns; ++column) {
    const float* read = from.first + column * from.column_step;
    float* written = to.first + column * to.column_step;
#pragma GCC unroll 4
    for (ptrdiff_t row = 0; row < rows; ++row) written[row * to.row_step] = read[row * from.row_step];
  }
}

#if HWY_TARGET == HWY_SCALAR

void copy_transposed(FloatGrid<const float> from, FloatGrid<float> to, ptrdiff_t rows, ptrdiff_t columns) {
  copy_singly(from, to, rows, columns);
}

bool quantize_strip(const PortStrip& strip, const float* /*values*/, const PortStrip::Floats& /*factors*/,
                    const PortStrip::Floats& /*addends*/, uint16_t /*least_fraction*/, uint8_t* /*stored*/,
                    uint16_t* doubts) {
  std::fill_n(doubts, strip.pixels * PortStrip::kLanes, 1);
  return true;
}

void dequantize_strip(const PortStrip& strip, const uint8_t* stored, int zero, const PortStrip::Floats& factors,
                      float* values) {
  for (ptrdiff_t pixel = 0; pixel < strip.pixels; ++pixel) {
    const auto* bytes = reinterpret_cast<const int8_t*>(stored + pixel * strip.byte_step);
    for (ptrdiff_t lane = 0; lane < PortStrip::kLanes; ++lane) {
      int word = int{bytes[lane]};
      if (strip.word == PortStrip::Word::TwoBytes)
        word = 256 * bytes[2 * lane + 1] + static_cast<uint8_t>(bytes[2 * lane]);
      if (strip.word == PortStrip::Word::TwoDigits) word = int8::word_of(bytes[lane], bytes[lane + strip.low_digits]);
      values[pixel * strip.float_step + lane] = static_cast<float>(word - zero) * factors[lane];
    }
  }
}

#else

constexpr ptrdiff_t kQuad = 4;

/// The floats of a row lie side by side in `from`, and those of a column in `to`. There are at least four of each, and
/// the last square overlaps the one before it.
void copy_transposed(FloatGrid<const float> from, FloatGrid<float> to, ptrdiff_t rows, ptrdiff_t columns) {
  const hn::FixedTag<float, kQuad> quad;
  for (ptrdiff_t top = 0; top < rows; top += kQuad) {
    const ptrdiff_t row = std::min(top, rows - kQuad);
    for (ptrdiff_t left = 0; left < columns; left += kQuad) {
      const ptrdiff_t column = std::min(left, columns - kQuad);
      const float* read = from.first + row * from.row_step + column;
      const auto a = hn::LoadU(quad, read);
      const auto b = hn::LoadU(quad, read + from.row_step);
      const auto c = hn::LoadU(quad, read + 2 * from.row_step);
      const auto d = hn::LoadU(quad, read + 3 * from.row_step);
      const auto even_left = hn::InterleaveLower(quad, a, c);
      const auto odd_left = hn::InterleaveLower(quad, b, d);
      const auto even_right = hn::InterleaveUpper(quad, a, c);
      const auto odd_right = hn::InterleaveUpper(quad, b, d);
      float* written = to.first + column * to.column_step + row;
      hn::StoreU(hn::InterleaveLower(quad, even_left, odd_left), quad, written);
      hn::StoreU(hn::InterleaveUpper(quad, even_left, odd_left), quad, written + to.column_step);
      hn::StoreU(hn::InterleaveLower(quad, even_right, odd_right), quad, written + 2 * to.column_step);
      hn::StoreU(hn::InterleaveUpper(quad, even_right, odd_right), quad, written + 3 * to.column_step);
    }
  }
}

template <PortStrip::Word Word, bool WritesDoubts>
bool quantize_words(const PortStrip strip, const float* HWY_RESTRICT values, const PortStrip::Floats& factors,
                    const PortStrip::Floats& addends, uint16_t least_fraction, uint8_t* HWY_RESTRICT stored,
                    uint16_t* HWY_RESTRICT doubts) {
  const hn::FixedTag<float, kQuad> reals;
  const hn::FixedTag<int32_t, kQuad> fixed;
  const hn::FixedTag<uint16_t, PortStrip::kLanes> halves;
  const hn::FixedTag<int16_t, PortStrip::kLanes> words;
  const hn::FixedTag<int8_t, PortStrip::kLanes> bytes;
  const auto left_factors = hn::LoadU(reals, factors.data());
  const auto right_factors = hn::LoadU(reals, factors.data() + kQuad);
  const auto left_addends = hn::LoadU(reals, addends.data());
  const auto right_addends = hn::LoadU(reals, addends.data() + kQuad);
  // The conversion saturates, so the two ends of 16 bits may stand for anything beyond them. NaN becomes one of these
  // ends, or on ARM a zero, whose fraction is in doubt.
  constexpr int kLeast = Word == PortStrip::Word::Byte ? INT8_MIN : INT16_MIN + 1;
  constexpr int kMost = Word == PortStrip::Word::Byte ? INT8_MAX : INT16_MAX - 1;
  const auto doubt = [&](auto fractions, auto heights) {
    return hn::Or(hn::SaturatedSub(hn::Set(halves, least_fraction), fractions),
                  hn::SaturatedSub(heights, hn::Set(halves, kMost - kLeast)));
  };
  auto least = hn::Set(halves, UINT16_MAX);
  auto highest = hn::Zero(halves);
#pragma GCC unroll 2
  for (ptrdiff_t pixels = strip.pixels; pixels > 0; --pixels, values += strip.float_step, stored += strip.byte_step) {
    const auto left = hn::MulAdd(hn::LoadU(reals, values), left_factors, left_addends);
    const auto right = hn::MulAdd(hn::LoadU(reals, values + kQuad), right_factors, right_addends);
    const auto left_halves = hn::BitCast(halves, hn::ConvertTo(fixed, left));
    const auto right_halves = hn::BitCast(halves, hn::ConvertTo(fixed, right));
    const auto fractions = hn::ConcatEven(halves, right_halves, left_halves);
    const auto wholes = hn::ConcatOdd(halves, right_halves, left_halves);
    const auto heights = hn::Add(wholes, hn::Set(halves, -kLeast));
    least = hn::Min(least, fractions);
    highest = hn::Max(highest, heights);
    if constexpr (WritesDoubts) {
      hn::StoreU(doubt(fractions, heights), halves, doubts);
      doubts += PortStrip::kLanes;
    }

    const auto word = hn::BitCast(words, wholes);
    auto* to = reinterpret_cast<int8_t*>(stored);
    if constexpr (Word == PortStrip::Word::Byte) {
      hn::StoreU(hn::DemoteTo(bytes, word), bytes, to);
    } else if constexpr (Word == PortStrip::Word::TwoBytes) {
      const hn::Repartition<int8_t, decltype(words)> pairs;
      hn::StoreU(hn::BitCast(pairs, word), pairs, to);
    } else {
      const auto low = hn::Sub(hn::And(word, hn::Set(words, UINT8_MAX)), hn::Set(words, int8::kWordBias));
      hn::StoreU(hn::DemoteTo(bytes, hn::ShiftRight<int8::kDigitBits>(word)), bytes, to);
      hn::StoreU(hn::DemoteTo(bytes, low), bytes, to + strip.low_digits);
    }
  }
  return !hn::AllTrue(halves, hn::Eq(doubt(least, highest), hn::Zero(halves)));
}

bool quantize_strip(const PortStrip& strip, const float* values, const PortStrip::Floats& factors,
                    const PortStrip::Floats& addends, uint16_t least_fraction, uint8_t* stored, uint16_t* doubts) {
  using enum PortStrip::Word;
  const auto run = [&](auto loop) { return loop(strip, values, factors, addends, least_fraction, stored, doubts); };
  // Few strips of bytes have a doubt, so those are done twice.
  if (strip.word == Byte) return run(quantize_words<Byte, false>) && run(quantize_words<Byte, true>);
  return run(strip.word == TwoBytes ? quantize_words<TwoBytes, true> : quantize_words<TwoDigits, true>);
}

template <PortStrip::Word Word>
void dequantize_words(const PortStrip strip, const uint8_t* HWY_RESTRICT stored, int zero,
                      const PortStrip::Floats& factors, float* HWY_RESTRICT values) {
  const hn::FixedTag<float, kQuad> reals;
  const hn::FixedTag<int32_t, kQuad> integers;
  const hn::FixedTag<int16_t, PortStrip::kLanes> words;
  const hn::FixedTag<int8_t, PortStrip::kLanes> bytes;
  const hn::Half<decltype(words)> half;
  const auto left_factors = hn::LoadU(reals, factors.data());
  const auto right_factors = hn::LoadU(reals, factors.data() + kQuad);
  const auto to_reals = [&](auto four) {
    return hn::ConvertTo(reals, hn::Sub(hn::PromoteTo(integers, four), hn::Set(integers, zero)));
  };
#pragma GCC unroll 2
  for (ptrdiff_t pixel = 0; pixel < strip.pixels; ++pixel) {
    const auto* from = reinterpret_cast<const int8_t*>(stored + pixel * strip.byte_step);
    auto word = hn::PromoteTo(words, hn::LoadU(bytes, from));
    if constexpr (Word == PortStrip::Word::TwoBytes) {
      word = hn::BitCast(words, hn::LoadU(hn::Repartition<int8_t, decltype(words)>(), from));
    } else if constexpr (Word == PortStrip::Word::TwoDigits) {
      const auto low = hn::PromoteTo(words, hn::LoadU(bytes, from + strip.low_digits));
      word = hn::Or(hn::ShiftLeft<int8::kDigitBits>(word), hn::Add(low, hn::Set(words, int8::kWordBias)));
    }
    float* to = values + pixel * strip.float_step;
    hn::StoreU(hn::Mul(to_reals(hn::LowerHalf(half, word)), left_factors), reals, to);
    hn::StoreU(hn::Mul(to_reals(hn::UpperHalf(half, word)), right_factors), reals, to + kQuad);
  }
}

void dequantize_strip(const PortStrip& strip, const uint8_t* stored, int zero, const PortStrip::Floats& factors,
                      float* values) {
  using enum PortStrip::Word;
  constexpr std::array kLoops = {dequantize_words<Byte>, dequantize_words<TwoBytes>, dequantize_words<TwoDigits>};
  kLoops[static_cast<size_t>(strip.word)](strip, stored, zero, factors, values);
}

#endif

void copy_grid(FloatGrid<const float> from, FloatGrid<float> to, ptrdiff_t rows, ptrdiff_t columns) {
  if (columns > 1 && from.column_step == 1 && to.column_step == 1) {
    if (columns < 4) return copy_short_rows<2>(from, to, rows, columns);
    if (columns <= 8) return copy_short_rows<4>(from, to, rows, columns);
    for (ptrdiff_t row = 0; row < rows; ++row) {
      std::copy_n(from.first + row * from.row_step, columns, to.first + row * to.row_step);
    }
    return;
  }
  if (rows >= 4 && columns >= 4) {
    if (from.column_step == 1 && to.row_step == 1) return copy_transposed(from, to, rows, columns);
    if (from.row_step == 1 && to.column_step == 1) {
      return copy_transposed({from.first, from.column_step, 1}, {to.first, 1, to.row_step}, columns, rows);
    }
  }
  copy_singly(from, to, rows, columns);
}

}  // namespace
}  // namespace systola::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systola {

HWY_EXPORT(are_finite);
HWY_EXPORT(copy_grid);
HWY_EXPORT(quantize_strip);
HWY_EXPORT(dequantize_strip);

bool are_finite(std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(are_finite)(values); }

void copy_grid(FloatGrid<const float> from, FloatGrid<float> to, ptrdiff_t rows, ptrdiff_t columns) {
  HWY_DYNAMIC_DISPATCH(copy_grid)(from, to, rows, columns);
}

bool quantize_strip(const PortStrip& strip, const float* values, const PortStrip::Floats& factors,
                    const PortStrip::Floats& addends, uint16_t least_fraction, uint8_t* stored, uint16_t* doubts) {
  return HWY_DYNAMIC_DISPATCH(quantize_strip)(strip, values, factors, addends, least_fraction, stored, doubts);
}

void dequantize_strip(const PortStrip& strip, const uint8_t* stored, int zero, const PortStrip::Floats& factors,
                      float* values) {
  HWY_DYNAMIC_DISPATCH(dequantize_strip)(strip, stored, zero, factors, values);
}

}  // namespace systola
#endif
