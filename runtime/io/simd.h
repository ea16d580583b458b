#pragma once

// The loops over pixels that are written with Highway.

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

}  // namespace systola
