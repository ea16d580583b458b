#pragma once

#include <optional>
#include <vector>

#include "explore/search.h"

namespace systola {

/// Proposes architectures of one family that fit a board.
class Candidates {
 public:
  Candidates(const Board& board, const Family& family);

  /// Each array size, with the usual memories.
  std::vector<Architecture> every_array() const;

  /// The base with each depth of accumulators, and the rest of the board's RAM as local memory.
  std::vector<Architecture> accumulator_splits() const;

  /// The base with ever less local memory, to find what the models can do without.
  std::vector<Architecture> local_depths() const;

  /// The sizes that a kind of core comes in.
  struct Range {
    int array_step;
    int shallowest_local;
    int usual_local;  ///< with which array sizes are compared, where it fits
    int deepest_local;
    int usual_accumulators;
    int deepest_accumulators;
  };

 private:
  std::optional<Architecture> fitted(Architecture arch) const;
  std::optional<Architecture> with_usual_memories(int array_size) const;
  int ports_for(int array_size) const;

  const Board* board_;
  Family family_;
  bool is_int8_;
  Range range_;
};

/// The base as each kind of core that has its data type: stock and extended, or 8-bit.
std::vector<Architecture> kinds_of(const Architecture& base);

/// `arch` with banks that can each address half of the board's DDR, so that no model that the board holds is too large.
Architecture with_all_dram(Architecture arch, const Board& board);

}  // namespace systola
