#pragma once

#include <vector>

#include "arch/target.h"
#include "compiler/int8/schedule/local_space.h"
#include "compiler/int8/schedule/operations.h"

namespace systola::int8 {

/// An instruction with its addresses.
struct PlacedStep {
  Instruction instruction;
  int stage = 0;
  Stream stream = Stream::Array;
  std::array<int32_t, kStreamCount> after{};  ///< of each stream, the latest step that it must follow, or kNoStep
  PieceAddress parameters;                    ///< of a Drain
};

/// The most vectors that each memory holds while a stage runs.
struct StageRoom {
  int64_t local = 0;
  int64_t dram0 = 0;
};

struct Allocation {
  std::vector<PlacedStep> steps;
  std::vector<StageRoom> rooms;
  int64_t dram0_vectors = 0;
};

/// Gives each piece a place in local memory, and adds the Loads and Stores. When there is no room, the piece whose next
/// use is furthest off goes, to DRAM0 from `dram0_vectors` on if it has no home. The tasks are in order.
Allocation allocate(const std::vector<Task>& tasks, const std::vector<Piece>& pieces, int64_t dram0_vectors,
                    const Target& target);

}  // namespace systola::int8
