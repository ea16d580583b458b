#include "explore/explore.h"

#include <algorithm>
#include <utility>

#include "arch/architecture_file.h"
#include "arch/artifact_files.h"
#include "arch/target.h"
#include "compiler/precision.h"
#include "explore/candidates.h"
#include "explore/confirm.h"
#include "explore/evaluate.h"
#include "support/error.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/text.h"

namespace systola {
namespace {

std::string kind_of(const Architecture& arch) { return Target(arch).family_name(); }

/// An architecture of each kind that a board can have, unless the user gives a base.
std::vector<Architecture> usual_bases(const Board& board) {
  std::vector<Architecture> bases = kinds_of(read_architecture(board.preset));
  bases.push_back({.data_type = DataType::Int8});
  return bases;
}

class Explorer {
 public:
  Explorer(std::span<const Workload> workloads, const Board& board, const ExploreOptions& options)
      : workloads_(workloads), board_(&board), options_(&options) {}

  Exploration run() && {
    const std::vector<Family> families = choose_families();
    const auto is_searched = [&](const Architecture& arch) {
      return std::ranges::any_of(families, [&](const Family& family) {
        return family.base.data_type == arch.data_type && kind_of(family.base) == kind_of(arch);
      });
    };
    std::vector<NamedArchitecture> given = presets();
    std::vector<Family> seeds;
    for (const auto& [name, arch] : given) {
      const Family core = on_board(arch);
      if (is_searched(arch) && resources_on(*board_, arch, core.bus).fits(board_->available())) seeds.push_back(core);
    }
    const Search search = search_families(workloads_, *board_, families, seeds);
    if (options_->searched) options_->searched(search);

    if (options_->base) given.push_back(*options_->base);
    result_ = {board_, {}, search.trade_off, estimate_rivals(given), search.compiles};
    for (const Workload& workload : workloads_) result_.models.push_back(workload.name);
    result_.is_estimate = options_->is_estimate;
    result_.winner = measure(search.winner, &result_.warnings);
    if (options_->base) {
      result_.base = measure(result_.presets.back());
      result_.presets.pop_back();
    }

    std::vector<Rival> able = result_.presets;
    std::erase_if(able, [](const Rival& preset) { return !preset.design; });
    if (able.empty()) return std::move(result_);
    const Rival best = std::ranges::min(able, {}, [&](const Rival& preset) {
      return std::pair(!is_searched(preset.design->arch), preset.design->seconds());
    });
    const bool is_base = options_->base && options_->base->arch == best.design->arch;
    result_.best_preset = is_base ? Rival{best.name, result_.base->design} : measure(best);
    if (is_base) result_.base.reset();
    return std::move(result_);
  }

 private:
  Family on_board(const Architecture& arch) const {
    const double usual_clock_mhz = default_clock_mhz(board_->family, arch.data_type);
    BusRequest request = options_->bus;
    request.board = nullptr;
    return {arch, request.over(board_bus(find_board_memory(board_->name), usual_clock_mhz), arch),
            request.clock_mhz.value_or(usual_clock_mhz)};
  }

  std::vector<Family> choose_families() const {
    const std::vector<std::string> known = core_kinds();
    for (const std::string& kind : options_->kinds) {
      if (std::ranges::find(known, kind) != known.end()) continue;
      refuse("there is no kind of core \"{}\". The kinds are {}", printable(kind), join(known, ", "));
    }
    std::vector<Family> families;
    std::string refusal =
        "the architecture to compare with gives the data type, which no core of the kinds asked for has. "
        "Leave out one of the two";
    for (const Architecture& base : options_->base ? kinds_of(options_->base->arch) : usual_bases(*board_)) {
      if (!options_->kinds.empty() && std::ranges::count(options_->kinds, kind_of(base)) == 0) continue;
      try {
        for (const Workload& workload : workloads_) check_precision(workload.options, Target(base));
        families.push_back(on_board(base));
      } catch (const UserError& error) {
        refusal = error.what();
      }
    }
    if (families.empty()) refuse("{}", refusal);
    return families;
  }

  std::vector<NamedArchitecture> presets() const {
    std::vector<NamedArchitecture> found;
    for (const std::string& name : preset_names()) {
      if (implied_board(name) == implied_board(board_->preset)) found.push_back({name, *find_preset(name)});
    }
    return found;
  }

  std::vector<Rival> estimate_rivals(const std::vector<NamedArchitecture>& given) const {
    const std::vector<Workload> simple = simplified(workloads_);
    std::vector<Rival> rivals(given.size());
    parallel_for(given.size(), [&](size_t i) {
      rivals[i].name = given[i].name;
      try {
        for (const Workload& workload : simple) check_precision(workload.options, Target(given[i].arch));
        rivals[i].design = estimate_design(simple, *board_, on_board(given[i].arch));
      } catch (const UserError&) {
        rivals[i].design.reset();
      }
    });
    return rivals;
  }

  /// What the user will get from it: compiled in full and, unless an estimate will do, counted on the RTL.
  Design measure(const Design& design, std::vector<std::string>* warnings = nullptr) const {
    CompiledDesign compiled = compile_design(workloads_, *board_, design);
    for (size_t i = 0; i < workloads_.size(); ++i) {
      const Compilation& compilation = compiled.compilations[i];
      for (const std::string& warning : compilation.warnings) {
        const std::string model = workloads_.size() == 1 ? "" : printable(workloads_[i].name) + ": ";
        if (warnings != nullptr) warnings->push_back(model + warning);
      }
      if (options_->is_estimate || compilation.artifacts.outputs.empty()) continue;
      const RtlDeviceOptions quiet{.testbench = {.bus = design.bus}};
      compiled.design.times[i].cycles = confirm_on_rtl(
          compilation.artifacts, options_->device_options ? options_->device_options(design.bus) : quiet);
    }
    return std::move(compiled.design);
  }

  Rival measure(const Rival& rival) const { return rival.design ? Rival{rival.name, measure(*rival.design)} : rival; }

  std::span<const Workload> workloads_;
  const Board* board_;
  const ExploreOptions* options_;
  Exploration result_;
};

}  // namespace

std::vector<std::string> core_kinds() {
  std::vector<std::string> kinds;
  for (const Architecture& base : usual_bases(boards().front())) kinds.push_back(kind_of(base));
  return kinds;
}

Exploration explore(std::span<const Workload> workloads, const Board& board, const ExploreOptions& options) {
  return Explorer(workloads, board, options).run();
}

std::vector<std::filesystem::path> write_explorations(std::span<const Exploration> explorations,
                                                      const std::filesystem::path& folder) {
  SYSTOLA_CHECK(!explorations.empty(), "there is no exploration to write");
  const std::vector<std::string>& models = explorations.front().models;
  const std::string name = models.front() + (models.size() == 1 ? "" : fmt::format("_and_{}_more", models.size() - 1));
  FileSet files;
  std::vector<std::filesystem::path> paths;
  std::vector<std::string> board_list;
  for (const Exploration& exploration : explorations) {
    board_list.emplace_back(exploration.board->name);
    paths.push_back(folder / (artifact_name_in_script(name, board_list.back()) + ".tarch"));
    files.add(paths.back(), print_architecture(exploration.winner.arch));
  }
  paths.push_back(folder / (artifact_name_in_script(name, join(board_list, "_")) + ".svg"));
  files.add(paths.back(), plot_trade_offs(explorations));
  files.commit();
  return paths;
}

}  // namespace systola
