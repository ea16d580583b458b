#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "arch/target.h"
#include "compiler/schedule/listing.h"
#include "compiler/schedule/memory/memory_plan.h"

namespace systola {

/// A part of DRAM1, and the ring in local memory through which its contents reach the units.
///
/// Constants are stored in the order of their first use and loaded a chunk at a time, when first asked for. A load only
/// has to wait for the ring's previous lap, so interleaving moves it as far ahead as the ring is long. A chunk that
/// is asked for again before the ring has come round is still there, so the ring is also a cache.
class ConstantStream {
 public:
  /// With `preloaded`, local memory already holds every constant at its DRAM1 address, and nothing is loaded.
  ConstantStream(const Target& target, Extent dram, Extent ring, int64_t chunk_vectors, bool preloaded);

  /// Stores whole vectors and gives their DRAM1 addresses. Unless they are `divisible`, they share a chunk.
  Extent append(std::span<const Scalar> vectors, bool divisible);

  /// Later constants go to another chunk.
  void end_chunk() { open_ = false; }

  /// Brings the last part of `extent` that lies in one chunk to local memory, and gives its addresses there. They are
  /// good until the next call.
  Extent load_tail(Extent extent, Assembler& assembler);

  /// The same for an extent that lies in one chunk.
  uint32_t load(Extent extent, Assembler& assembler);

  Bytes finish() { return std::move(image_); }

 private:
  struct Chunk {
    Extent dram;
    int64_t position = -1;  ///< of its latest copy, in vectors since the ring's first lap began
  };

  const Target& target_;
  Extent dram_;
  int64_t ring_base_;
  int64_t ring_vectors_;
  int64_t chunk_vectors_;
  bool preloaded_;
  Bytes image_;
  std::vector<Chunk> chunks_;
  bool open_ = false;
  int64_t head_ = 0;
};

}  // namespace systola
