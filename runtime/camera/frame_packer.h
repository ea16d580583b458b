#pragma once

#include <array>
#include <optional>
#include <vector>

#include "runtime/camera/pixel_trace.h"
#include "runtime/io/simd.h"
#include "runtime/port.h"

namespace systola {

/// Goes from a fitted picture straight to a port's stored bytes, with no tensor between. The bytes are those that the
/// host's steps and `pack_port` would give.
///
/// First each byte of the picture is looked up, and becomes a *word*: every stored byte that it is needed as, such as
/// a high and a low one. Then shuffles pick the stored bytes from the words. Where a colour has many scales, words
/// would be long, so the shuffles come first and each stored byte is looked up instead.
class FramePacker {
 public:
  /// Nothing if the trace does not lead to the port.
  static std::optional<FramePacker> plan(const PixelTrace& trace, const Port& port, const Architecture& arch);

  /// Reuses the memory of `stored`. `overflow` counts the picture's values that saturate.
  void pack(const Picture& fitted, Bytes& stored, Overflow& overflow);

 private:
  class Planner;

  void look_up_lanes(uint8_t* stored) const;

  size_t word_bytes_ = 1;
  Bytes table_;                      ///< a word for each colour and each byte; empty if the shuffles come first
  std::vector<Overflow> overflows_;  ///< for each colour and each byte; empty if nothing saturates
  BytePicks picks_;
  /// If the shuffles come first: for each lane of a chunk, what each byte becomes.
  using LaneTables = std::array<std::array<uint8_t, 256>, BytePicks::kChunkBytes>;
  std::vector<LaneTables> lane_tables_;
  std::vector<size_t> tables_of_patterns_;
  size_t stored_bytes_ = 0;
  Bytes words_;
};

}  // namespace systola
