#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/compile.h"
#include "graph/graph.h"
#include "rtl/boards/board.h"

namespace systola {

struct SearchOptions {
  /// Gives the keys that are not searched: the data type, the SIMD registers and the strides.
  Architecture base;
  /// Only extended architectures, or only stock ones. The default is both.
  std::optional<bool> extended;
  CompileOptions compile;
};

/// A model that a design must run. The bus in its options is not read.
struct Workload {
  std::string name;
  Graph graph;
  CompileOptions options;
};

/// Cores of one kind, and how they meet the board.
struct Family {
  Architecture base;  ///< gives the keys that are not searched
  Bus bus;
  double clock_mhz = 0;
};

/// One run of a model.
struct RunTime {
  int64_t cycles = 0;
  /// An estimate for the host steps that do the core's work or keep it waiting: those with products, and those between
  /// programs. The others can overlap the next run.
  double host_seconds = 0;

  double seconds(double clock_mhz) const { return static_cast<double>(cycles) / clock_mhz / 1e6 + host_seconds; }
};

/// An architecture that fits the board and compiles the models.
struct Design {
  Architecture arch;
  Resources resources;
  int64_t estimated_cycles = 0;  ///< the geometric mean over the models
  Bus bus;
  double clock_mhz = 0;
  std::vector<RunTime> times;  ///< for each model

  /// The geometric mean over the models, in which a gain of a tenth counts the same for each.
  double seconds() const;
};

struct Search {
  /// The designs that no other beats in time, DSPs and RAM at once, fastest first.
  std::vector<Design> trade_off;
  /// The smallest of those within 0.5% of the fastest.
  Design winner;
  Compilation compilation;  ///< for the winner
  /// For the base architecture as it is, if it can run the model.
  std::optional<Artifacts> base;
  int compiles = 0;
};

/// Compiles the model for every array size that fits, stock and extended, then tries the splits of on-chip memory for
/// the fastest few. With an INT8 base it searches the 8-bit cores instead. Uses every core; the result does not depend
/// on their number.
Search search_architectures(const Graph& graph, const Board& board, const SearchOptions& options);

/// The same over several models and families. The arrays and memories of the `seeds` are tried too. It leaves
/// `compilation` and `base` empty.
Search search_families(std::span<const Workload> workloads, const Board& board, std::span<const Family> families,
                       std::span<const Family> seeds = {});

/// What a design may use: all that the board leaves free, but for some LUTs, without which routing fails.
Resources search_limit(const Board& board);
Resources search_limit(const Board& board, const Architecture& arch);

}  // namespace systola
