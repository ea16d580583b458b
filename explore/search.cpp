#include "explore/search.h"

#include <algorithm>
#include <atomic>
#include <tuple>
#include <utility>

#include "arch/architecture_file.h"
#include "arch/target.h"
#include "explore/candidates.h"
#include "explore/evaluate.h"
#include "support/error.h"
#include "support/parallel.h"

namespace systola {
namespace {

constexpr size_t kFinalists = 4;
/// No choice of memories makes up for being this much slower.
constexpr double kOutOfReach = 1.5;
constexpr double kAsFastAs = 1.005;
constexpr double kRoutableShareOfLuts = 0.7;
/// With the block design. The 8-bit core's paths are shorter, and its presets keep to the same share.
constexpr double kInt8ShareOfLuts = 0.85;

/// An UltraRAM holds as many bits as eight block RAMs.
double ram_of(const Design& design) { return design.resources.block_rams + 8 * design.resources.ultra_rams; }

bool is_faster(const Design& a, const Design& b) {
  return std::tuple(a.seconds(), a.resources.dsps, ram_of(a)) < std::tuple(b.seconds(), b.resources.dsps, ram_of(b));
}

bool has_same_array(const Architecture& a, const Architecture& b) {
  return a.array_size == b.array_size && a.data_type == b.data_type && a.accumulator_bits == b.accumulator_bits;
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
  Searcher(std::span<const Workload> workloads, const Board& board)
      : workloads_(simplified(workloads)), board_(&board) {}

  Search run(std::span<const Family> families, std::span<const Family> seeds) {
    for (const Family& family : families) propose(family, Candidates(*board_, family).every_array());
    for (const Family& seed : seeds) propose(seed, {seed.base});
    compile_proposals();
    if (designs_.empty()) {
      refuse("no architecture for {} can run {}: {}", board_->name,
             workloads_.size() == 1 ? "this model" : "these models", refusal_);
    }
    vary(&Candidates::accumulator_splits);
    vary(&Candidates::local_depths);

    Search search{trade_off_of(designs_)};
    const double fastest = search.trade_off.front().seconds();
    search.winner = std::ranges::min(search.trade_off, {}, [&](const Design& design) {
      return std::tuple(design.seconds() > kAsFastAs * fastest, design.resources.dsps, ram_of(design));
    });
    search.compiles = compiles_;
    return search;
  }

 private:
  void propose(Family core, const std::vector<Architecture>& candidates) {
    // Tensil's drivers allocate the whole of each bank, so those keep the base's depths unless a model needs more.
    const bool is_for_tensil = workloads_.front().options.schedule.tune == Tune::Tensil;
    for (const Architecture& arch : candidates) {
      core.base = is_for_tensil && !Target(arch).has(Capability::WideSums) ? arch : with_all_dram(arch, *board_);
      if (std::ranges::find(tried_, core.base) != tried_.end()) continue;
      tried_.push_back(core.base);
      proposals_.push_back(core);
    }
  }

  /// Compiles the variations of the fastest design so far of each of the fastest arrays.
  void vary(std::vector<Architecture> (Candidates::*variations)() const) {
    std::ranges::stable_sort(designs_, is_faster);
    std::vector<Architecture> finalists;
    for (const Design& design : designs_) {
      if (finalists.size() == kFinalists || design.seconds() > kOutOfReach * designs_.front().seconds()) break;
      if (std::ranges::any_of(finalists, [&](auto& arch) { return has_same_array(arch, design.arch); })) continue;
      finalists.push_back(design.arch);
      const Family family{design.arch, design.bus, design.clock_mhz};
      propose(family, (Candidates(*board_, family).*variations)());
    }
    compile_proposals();
  }

  void compile_proposals() {
    const std::vector<Family> cores = std::exchange(proposals_, {});
    std::vector<std::optional<Design>> designs(cores.size());
    std::vector<std::string> refusals(cores.size());
    parallel_for(cores.size(), [&](size_t i) {
      try {
        validate_architecture(cores[i].base);
        designs[i] = evaluate(cores[i]);
      } catch (const UserError& error) {
        refusals[i] = error.what();
      }
    });
    for (size_t i = 0; i < cores.size(); ++i) {
      if (designs[i]) designs_.push_back(*designs[i]);
      if (!refusals[i].empty()) refusal_ = refusals[i];
    }
  }

  /// With all the DRAM that the board has, if less will not do.
  Design evaluate(Family core) {
    compiles_ += static_cast<int>(workloads_.size());
    try {
      return estimate_design(workloads_, *board_, core);
    } catch (const UserError&) {
      const Architecture shallow = std::exchange(core.base, with_all_dram(core.base, *board_));
      if (shallow == core.base) throw;
      return evaluate(core);
    }
  }

  std::vector<Workload> workloads_;
  const Board* board_;
  std::atomic<int> compiles_ = 0;
  std::vector<Architecture> tried_;
  std::vector<Family> proposals_;
  std::vector<Design> designs_;
  std::string refusal_ = "no core with these options fits the part";
};

}  // namespace

Search search_families(std::span<const Workload> workloads, const Board& board, std::span<const Family> families,
                       std::span<const Family> seeds) {
  if (workloads.empty()) refuse("there is no model to explore for; give at least one");
  for (const Family& family : families) {
    if (family.base.format().is_float()) refuse("no hardware computes in FLOAT32. Give a fixed-point architecture");
    check_connections({family.bus.axi_width_bits}, board);
  }
  return Searcher(workloads, board).run(families, seeds);
}

Search search_architectures(const Graph& graph, const Board& board, const SearchOptions& options) {
  const Bus& bus = options.compile.schedule.bus;
  const double clock_mhz =
      bus.board != nullptr ? bus.clock_mhz : default_clock_mhz(board.family, options.base.data_type);
  std::vector<Family> families;
  for (const Architecture& base : kinds_of(options.base)) {
    const bool scales_loads = Target(base).has(Capability::ScaledLoad);  // which only an extended core does
    if (options.extended.value_or(scales_loads) == scales_loads) families.push_back({base, bus, clock_mhz});
  }
  const std::vector<Workload> workloads = {{"", graph, options.compile}};
  Search search = search_families(workloads, board, families);
  CompiledDesign winner = compile_design(workloads, board, search.winner);
  search.winner = std::move(winner.design);
  search.compilation = std::move(winner.compilations.front());
  try {
    search.base = compile(graph, options.base, options.compile).artifacts;
  } catch (const UserError&) {
    search.base.reset();
  }
  return search;
}

Resources search_limit(const Board& board) {
  Resources limit = board.available();
  limit.luts = kRoutableShareOfLuts * board.capacity.luts;
  return limit;
}

Resources search_limit(const Board& board, const Architecture& arch) {
  if (!Target(arch).has(Capability::Digits)) return search_limit(board);
  Resources limit = board.available();
  limit.luts -= (1 - kInt8ShareOfLuts) * board.capacity.luts;
  return limit;
}

}  // namespace systola
