#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "arch/access.h"
#include "arch/target.h"

namespace systola {

/// The latest end among the instructions of other units that one must wait for.
struct Readiness {
  int64_t cycle = 0;
  Unit unit = Unit::Decoder;
};

/// When the core's scoreboard lets an instruction start.
class ScoreboardModel {
 public:
  explicit ScoreboardModel(const Target& target) : bank_bits_(ceil_log2(target.accumulator_bank_depth())) {}

  Readiness readiness(Unit own, const Accesses& accesses) const;
  void record(Unit own, const Access& access, int64_t end);

 private:
  /// By unit, the end of its latest instruction to touch a chunk, and to write it.
  struct Chunk {
    std::array<int64_t, kUnitCount> touched{};
    std::array<int64_t, kUnitCount> written{};
  };

  int chunk_bits(Memory memory) const { return memory == Memory::Accumulator ? bank_bits_ : ceil_log2(kHazardChunk); }

  int bank_bits_;
  std::array<std::vector<Chunk>, 4> chunks_;  ///< by memory
};

}  // namespace systola
