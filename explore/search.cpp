#include "explore/search.h"

#include <algorithm>
#include <bit>

#include "arch/architecture_file.h"
#include "compiler/build.h"
#include "compiler/simplify/simplify.h"
#include "graph/graph.h"
#include "runtime/loader/driver_program.h"
#include "support/error.h"
#include "support/parallel.h"

namespace systola {
namespace {

constexpr int kLargestArray = 64;
constexpr int kExtendedAccumulatorBits = 48;
/// Shallower memories take as many block RAMs.
constexpr int kShallowest = 512;
constexpr int kDeepestLocal = 1 << 17;
constexpr int kDeepestAccumulators = 1 << 14;
/// The memories with which array sizes are compared, where they fit.
constexpr int kUsualLocal = 16384;
constexpr int kUsualAccumulators = 2048;
/// With its stride, an address of this many vectors just fills three bytes. Longer instructions are slower to fetch.
constexpr int64_t kUsualDram = 1 << 21;
constexpr size_t kFinalists = 4;
constexpr double kAsFastAs = 1.005;
constexpr double kRoutableShareOfLuts = 0.7;

/// An UltraRAM holds as many bits as eight block RAMs.
double ram_of(const Design& design) { return design.resources.block_rams + 8 * design.resources.ultra_rams; }

bool is_faster(const Design& a, const Design& b) {
  return std::tuple(a.estimated_cycles, a.resources.dsps, ram_of(a)) <
         std::tuple(b.estimated_cycles, b.resources.dsps, ram_of(b));
}

bool is_as_fast(const Design& a, const Design& b) {
  return static_cast<double>(a.estimated_cycles) <= kAsFastAs * static_cast<double>(b.estimated_cycles);
}

bool has_same_array(const Architecture& a, const Architecture& b) {
  return a.array_size == b.array_size && a.accumulator_bits == b.accumulator_bits;
}

/// The next depth down in a series of four to an octave: 8192, 7168, 6144, 5120, 4096, 3584...
int next_shallower(int depth) {
  return depth - std::max(kShallowest, static_cast<int>(std::bit_floor(static_cast<unsigned>(depth - 1))) / 4);
}

std::vector<Design> trade_off_of(std::vector<Design> designs) {
  std::ranges::stable_sort(designs, is_faster);
  std::vector<Design> kept;
  for (const Design& design : designs) {
    const auto beats_it = [&](const Design& faster) {
      return faster.resources.dsps <= design.resources.dsps && ram_of(faster) <= ram_of(design);
    };
    if (std::ranges::none_of(kept, beats_it)) kept.push_back(design);
  }
  return kept;
}

class Searcher {
 public:
  Searcher(const Graph& graph, const Board& board, const SearchOptions& options)
      : graph_(&graph), simplified_(graph), board_(&board), options_(&options) {
    verify_graph(simplified_);
    simplify(simplified_);
  }

  Search run() {
    compile_all(every_array());
    if (designs_.empty()) refuse("no architecture for {} can run this model: {}", board_->name, refusal_);

    std::vector<Design> finalists = designs_;
    std::ranges::stable_sort(finalists, is_faster);
    finalists.resize(std::min(finalists.size(), kFinalists));
    vary(finalists, &Searcher::accumulator_splits);
    vary(finalists, &Searcher::local_depths);

    Search search{trade_off_of(designs_)};
    search.winner = std::ranges::min(search.trade_off, {}, [&](const Design& design) {
      return std::tuple(!is_as_fast(design, search.trade_off.front()), design.resources.dsps, ram_of(design));
    });
    size_dram(search);
    // Only the winner is checked for accuracy, which may change it a little.
    search.compilation = compile(*graph_, search.winner.arch, options_->compile);
    search.winner = design_of(search.compilation);
    if (std::optional<Compilation> base = try_to_compile(options_->base)) search.base = std::move(base->artifacts);
    search.compiles = compiles_;
    return search;
  }

 private:
  Resources resources_of(const Architecture& arch) const {
    return core_resources(arch, choose_memories(arch, {options_->compile.schedule.bus.axi_width_bits}, *board_));
  }

  /// `arch` with the deepest local memory that fits, no deeper than it is.
  std::optional<Architecture> fitted(Architecture arch) const {
    for (; arch.local_depth >= kShallowest; arch.local_depth = next_shallower(arch.local_depth)) {
      if (resources_of(arch).fits(search_limit(*board_))) return arch;
    }
    return std::nullopt;
  }

  /// The usual memories, or fewer accumulators where they would leave local memory the shallower of the two.
  std::optional<Architecture> with_usual_memories(int array_size, bool extended) const {
    Architecture arch = options_->base;
    arch.array_size = array_size;
    arch.accumulator_bits = extended ? kExtendedAccumulatorBits : 0;
    arch.number_of_threads = 1;
    arch.local_depth = kUsualLocal;
    arch.dram0_depth = arch.dram1_depth = kUsualDram;
    for (arch.accumulator_depth = kUsualAccumulators; arch.accumulator_depth >= kShallowest;
         arch.accumulator_depth /= 2) {
      const std::optional<Architecture> fit = fitted(arch);
      if (fit && fit->local_depth >= fit->accumulator_depth) return fit;
    }
    return std::nullopt;
  }

  std::vector<Architecture> every_array() const {
    std::vector<Architecture> candidates;
    for (int size = 2; size <= kLargestArray; ++size) {
      for (const bool extended : {false, true}) {
        if (options_->extended.value_or(extended) != extended) continue;
        if (const std::optional<Architecture> arch = with_usual_memories(size, extended)) candidates.push_back(*arch);
      }
    }
    return candidates;
  }

  /// Each depth of accumulators, with the rest of the board's RAM as local memory.
  std::vector<Architecture> accumulator_splits(Architecture arch) const {
    std::vector<Architecture> candidates;
    arch.local_depth = kDeepestLocal;
    for (arch.accumulator_depth = kShallowest; arch.accumulator_depth <= kDeepestAccumulators;
         arch.accumulator_depth *= 2) {
      if (const std::optional<Architecture> fit = fitted(arch)) candidates.push_back(*fit);
    }
    return candidates;
  }

  /// Ever less local memory, to find what the model can do without.
  std::vector<Architecture> local_depths(Architecture arch) const {
    std::vector<Architecture> candidates;
    while (arch.local_depth > 4 * kShallowest) {
      arch.local_depth = static_cast<int>(std::bit_floor(static_cast<unsigned>(arch.local_depth - 1)));
      if (const std::optional<Architecture> fit = fitted(arch)) candidates.push_back(*fit);
    }
    return candidates;
  }

  /// Compiles the variations of the fastest design so far of each finalist's array.
  void vary(const std::vector<Design>& finalists,
            std::vector<Architecture> (Searcher::*variations)(Architecture) const) {
    std::vector<Architecture> candidates;
    for (Design best : finalists) {
      for (const Design& design : designs_) {
        if (has_same_array(design.arch, best.arch) && is_faster(design, best)) best = design;
      }
      best.arch.dram0_depth = best.arch.dram1_depth = kUsualDram;
      for (const Architecture& arch : (this->*variations)(best.arch)) {
        if (std::ranges::find(tried_, arch) == tried_.end()) candidates.push_back(arch);
      }
    }
    compile_all(candidates);
  }

  void compile_all(const std::vector<Architecture>& candidates) {
    std::vector<std::optional<Design>> designs(candidates.size());
    std::vector<std::string> refusals(candidates.size());
    parallel_for(candidates.size(), [&](size_t i) {
      try {
        validate_architecture(candidates[i]);
        designs[i] = evaluate(candidates[i]);
      } catch (const UserError& error) {
        refusals[i] = error.what();
      }
    });
    tried_.insert(tried_.end(), candidates.begin(), candidates.end());
    for (size_t i = 0; i < candidates.size(); ++i) {
      if (designs[i]) designs_.push_back(*designs[i]);
      if (!refusals[i].empty()) refusal_ = refusals[i];
    }
  }

  /// With all the DRAM that the board has, if the usual depth will not do.
  Design evaluate(Architecture arch) const {
    try {
      return design_of(compile_for(arch));
    } catch (const UserError&) {
      const auto depth = static_cast<int64_t>(std::bit_floor(board_->ddr_bytes / 2 / arch.vector_bytes()));
      if (depth <= arch.dram0_depth) throw;
      arch.dram0_depth = arch.dram1_depth = depth;
      return design_of(compile_for(arch));
    }
  }

  Compilation compile_for(const Architecture& arch) const {
    ++compiles_;
    return build(simplified_, arch, options_->compile).compilation;
  }

  Design design_of(const Compilation& compilation) const {
    const Artifacts& artifacts = compilation.artifacts;
    return {artifacts.arch, resources_of(artifacts.arch), artifacts.metadata.value().estimated_cycles};
  }

  std::optional<Compilation> try_to_compile(const Architecture& arch) const {
    try {
      return compile_for(arch);
    } catch (const UserError&) {
      return std::nullopt;
    }
  }

  /// To powers of two, since the hardware only counts address bits, and to no fewer bits than a local address has,
  /// which would shorten the longest instruction.
  void size_dram(Search& search) const {
    Architecture arch = search.winner.arch;
    search.compilation = compile_for(arch);
    const Metadata used = search.compilation.artifacts.metadata.value();
    const auto depth_for = [](int64_t vectors) { return int64_t{1} << ceil_log2(vectors); };
    arch.dram0_depth = depth_for(std::max<int64_t>(used.dram0_vectors + kProbeVectors, arch.local_depth));
    arch.dram1_depth = depth_for(std::max<int64_t>(used.dram1_vectors, arch.local_depth));
    // The compiler packs an input only where DRAM0 has room to spare, so the same program may need more than it uses.
    for (; arch.dram0_depth <= search.winner.arch.dram0_depth; arch.dram0_depth *= 2) {
      std::optional<Compilation> sized = try_to_compile(arch);
      if (!sized || !is_as_fast(design_of(*sized), search.winner)) continue;
      search.winner = design_of(*sized);
      search.compilation = std::move(*sized);
      return;
    }
  }

  const Graph* graph_;
  Graph simplified_;
  const Board* board_;
  const SearchOptions* options_;
  mutable std::atomic<int> compiles_ = 0;
  std::vector<Architecture> tried_;
  std::vector<Design> designs_;
  std::string refusal_ = "no core with these options fits the part";
};

}  // namespace

Search search_architectures(const Graph& graph, const Board& board, const SearchOptions& options) {
  if (options.base.format().is_float()) refuse("no hardware computes in FLOAT32. Give a fixed-point architecture");
  check_connections({options.compile.schedule.bus.axi_width_bits}, board);
  return Searcher(graph, board, options).run();
}

Resources search_limit(const Board& board) {
  Resources limit = board.available();
  limit.luts = kRoutableShareOfLuts * board.capacity.luts;
  return limit;
}

}  // namespace systola
