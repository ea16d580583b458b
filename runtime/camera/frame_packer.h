#pragma once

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
/// a high and a low one. Then shuffles pick the stored bytes from the words.
class FramePacker {
 public:
  /// Nothing if the trace does not lead to the port, or a colour has too many different scales there.
  static std::optional<FramePacker> plan(const PixelTrace& trace, const Port& port, const Architecture& arch);

  /// Reuses the memory of `stored`. `overflow` counts the picture's values that saturate.
  void pack(const Picture& fitted, Bytes& stored, Overflow& overflow);

 private:
  class Planner;

  size_t word_bytes_ = 1;
  Bytes table_;                      ///< a word for each colour and each byte
  std::vector<Overflow> overflows_;  ///< the same; empty if nothing saturates
  BytePicks picks_;
  size_t stored_bytes_ = 0;
  Bytes words_;
};

}  // namespace systola
