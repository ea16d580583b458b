#pragma once

#include <algorithm>

#include "arch/int8/fields.h"
#include "arch/target.h"

namespace systola::int8 {

/// How the scheduler shares out local memory, in vectors.
struct Room {
  explicit Room(const Target& target)
      : depth(static_cast<int>(target.local_depth)),
        chunk(std::min(
            {static_cast<int>(target.accumulator_depth), 1 << kCountBits, std::max(depth / 16, target.array_size)})),
        constants(std::min(4 * target.array_size, depth / 16)),
        held(depth - depth / 5),
        ahead(depth / 8) {}

  int depth;
  int chunk;      ///< the most pixels of a task
  int constants;  ///< the most that one Load brings, unless a tile is larger
  /// The most that is kept for later. The rest lies free, so that Loads can run ahead and Stores can lag.
  int held;
  int ahead;  ///< what tasks that go ahead of their turn may add
};

}  // namespace systola::int8
