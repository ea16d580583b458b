#pragma once

// The loops between tensors and ports that are written with Highway.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace systola {

bool are_finite(std::span<const float> values);

/// Rows and columns of floats in memory. Either step may be negative, and one that is read may have steps of zero.
template <typename Float>
struct FloatGrid {
  Float* first = nullptr;
  ptrdiff_t row_step = 0;
  ptrdiff_t column_step = 1;
};

void copy_grid(FloatGrid<const float> from, FloatGrid<float> to, ptrdiff_t rows, ptrdiff_t columns);

/// A few neighbouring lanes of a port, through some of its pixels. Each lane of a pixel stores an integer, its *word*.
struct PortStrip {
  static constexpr int kLanes = 8;
  /// Of the fixed-point numbers that `quantize_strip` rounds.
  static constexpr int kFractionBits = 16;
  using Floats = std::array<float, kLanes>;

  enum class Word : uint8_t {
    Byte,
    TwoBytes,   ///< the low one first
    TwoDigits,  ///< as the 8-bit core spells a word
  };

  Word word = Word::Byte;
  ptrdiff_t pixels = 0;
  ptrdiff_t float_step = 0;  ///< from one pixel's floats to the next one's
  ptrdiff_t byte_step = 0;   ///< and from its stored bytes
  ptrdiff_t low_digits = 0;  ///< how far they lie after the high ones
};

/// Computes value * factor + addend in float32, and stores the whole part of that fixed-point number as the word.
/// A word is in *doubt*, and arbitrary, if its fraction is less than `least_fraction`, if it may not fit, or if the
/// value is NaN. Gives whether any is, and then `doubts` has a number for each lane of each pixel that is not zero
/// there.
bool quantize_strip(const PortStrip& strip, const float* values, const PortStrip::Floats& factors,
                    const PortStrip::Floats& addends, uint16_t least_fraction, uint8_t* stored, uint16_t* doubts);

/// Each value is (word - zero) * factor, rounded once.
void dequantize_strip(const PortStrip& strip, const uint8_t* stored, int zero, const PortStrip::Floats& factors,
                      float* values);

}  // namespace systola
