#pragma once

// The loops over pixels and ports that are written with Highway.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/frame.h"

namespace systola {

/// For each new row or column, the weights of `taps` neighbouring old ones.
struct Blends {
  size_t taps = 0;
  std::vector<size_t> firsts;
  std::vector<float> weights;  ///< `taps` for each
};

/// Writes a row of pixels for each blend of `rows`, the first to `to`. Every tap must lie inside the frame.
void blend_pixels(const FrameView& frame, const Blends& rows, const Blends& columns, uint8_t* to, size_t row_bytes);

/// Of pixels with three channels or four.
void swap_red_and_blue(std::span<uint8_t> pixels, size_t channels);

/// Bytes that are picked from a source, a chunk at a time. Chunks that pick alike share a pattern.
struct BytePicks {
  static constexpr size_t kChunkBytes = 16;
  static constexpr uint8_t kNothing = 0x80;
  using Lanes = std::array<uint8_t, kChunkBytes>;

  /// Some bytes of a chunk, all of which come from one stretch of the source that is as long as a chunk.
  struct Shuffle {
    Lanes indices;  ///< into the stretch, or kNothing
    uint32_t offset = 0;
  };

  struct Pattern {
    Lanes fixed;  ///< zero where a shuffle gives the byte
    uint32_t first_shuffle = 0;
    uint32_t shuffles = 0;
  };

  struct Chunk {
    uint32_t base = 0;  ///< in the source; the offsets of its shuffles count from here
    uint32_t pattern = 0;
  };

  std::vector<Shuffle> shuffles;
  std::vector<Pattern> patterns;
  std::vector<Chunk> chunks;
};

/// Writes whole chunks, and reads whole stretches.
void pick_bytes(const BytePicks& picks, const uint8_t* source, uint8_t* to);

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
