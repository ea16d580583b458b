#pragma once

#include <optional>
#include <vector>

#include "compiler/compile.h"
#include "rtl/boards/board.h"

namespace systola {

struct SearchOptions {
  /// Gives the keys that are not searched: the data type, the SIMD registers and the strides.
  Architecture base;
  /// Only extended architectures, or only stock ones. The default is both.
  std::optional<bool> extended;
  CompileOptions compile;
};

/// An architecture that fits the board and compiles the model.
struct Design {
  Architecture arch;
  Resources resources;
  int64_t estimated_cycles = 0;
};

struct Search {
  /// The designs that no other beats in cycles, DSPs and RAM at once, fastest first.
  std::vector<Design> trade_off;
  /// The smallest of those within 0.5% of the fastest, with DRAM depths sized to the model.
  Design winner;
  Compilation compilation;  ///< for the winner
  /// For the base architecture as it is, if it can run the model.
  std::optional<Artifacts> base;
  int compiles = 0;
};

/// Compiles the model for every array size that fits, stock and extended, then tries the splits of on-chip memory for
/// the fastest few. Uses every core; the result does not depend on their number.
Search search_architectures(const Graph& graph, const Board& board, const SearchOptions& options);

/// What a design may use: all that the board leaves free, but for some LUTs, without which routing fails.
Resources search_limit(const Board& board);

}  // namespace systola
