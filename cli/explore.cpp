#include "explore/explore.h"

#include <algorithm>
#include <set>
#include <utility>

#include "arch/architecture_file.h"
#include "cli/support/command.h"
#include "cli/support/model_options.h"
#include "cli/support/simulation_options.h"
#include "explore/report.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/text.h"

namespace systola {
namespace {

std::string compile_options_for(const Design& design) {
  const Bus& bus = design.bus;
  if (bus.board != nullptr) return fmt::format("--board {} --clock {:g}", bus.board->name, bus.clock_mhz);
  return fmt::format("-d {} --dram-latency {}", bus.axi_width_bits, bus.dram_latency_cycles);
}

class Explore : public Command {
 public:
  void declare(Options& options) override {
    options
        .add("-m,--model", "FILE", "An ONNX model, or TensorFlow frozen graph; repeat it for one core to run several",
             [this](const std::string& path) { models_.emplace_back(path); })
        .required()
        .repeats = true;
    options
        .add("--board", "NAME,...", "The boards to fill: " + list_boards(),
             [this](const std::string& names) { add_boards(names); })
        .required()
        .repeats = true;
    model_.declare_all_but_model_and_board(options, true);
    declare_target_folder(options, target_);
    options.path("-a,--arch", "FILE", base_,
                 "An architecture to compare with, beside the board's best preset; it also gives the data type");
    options.choices("--kinds", kinds_, core_kinds(), "The kinds of core to search; by default all");
    options.flag("--extended", extended_, "The same as --kinds extended or, with false, --kinds stock");
    options.flag("--estimate", options_.is_estimate, "Leave out the RTL, for a quick answer");
  }

  int run() override {
    if (extended_ && !kinds_.empty()) refuse("--extended and --kinds both choose the kinds of core; leave one out");
    if (extended_) options_.kinds = {*extended_ ? "extended" : "stock"};
    for (const size_t kind : kinds_) options_.kinds.push_back(core_kinds().at(kind));
    if (!base_.empty()) options_.base = {architecture_name(base_), read_architecture(base_)};
    options_.bus = model_.bus;
    options_.device_options = announced_device_options;
    const std::vector<Workload> workloads = load_models();

    std::vector<Exploration> explorations;
    explorations.reserve(boards_.size());
    for (const Board* board : boards_) explorations.push_back(explore_board(workloads, *board));
    const std::vector<std::filesystem::path> paths = write_explorations(explorations, target_);
    for (size_t i = 0; i < explorations.size(); ++i) {
      say("Wrote {}. Compile for it with {}.\n", escaped(paths[i].string()),
          compile_options_for(explorations[i].winner));
    }
    say("Drew {}\n", escaped(paths.back().string()));
    return 0;
  }

 private:
  void add_boards(const std::string& names) {
    for (const std::string_view name : split(names, ',')) {
      const Board* board = &find_board(trim(name));
      if (std::ranges::find(boards_, board) == boards_.end()) boards_.push_back(board);
    }
  }

  std::vector<Workload> load_models() const {
    warn_if_unused(model_.image, model_.calibration);
    const bool has_samples_for_each = model_.calibration.size() == models_.size();
    std::vector<Workload> workloads;
    for (const std::filesystem::path& path : models_) {
      ModelOptions own = model_;
      own.model = path;
      if (has_samples_for_each) own.calibration = {model_.calibration[workloads.size()]};
      LoadedModel loaded = own.load({});
      workloads.push_back({path.stem().string(), std::move(loaded.graph), std::move(loaded.options)});
    }
    return workloads;
  }

  Exploration explore_board(const std::vector<Workload>& workloads, const Board& board) {
    options_.searched = [&](const Search& search) {
      model_.bus.warn_if_dropped(&find_board_memory(board.name), search.winner.bus);
      if (boards_.size() > 1) say("{}\n", board.name);
      say("{}The search took {}.\n\n", print_trade_off(search.trade_off, search.winner, board),
          counted(search.compiles, "compile"));
      std::fflush(stdout);
    };
    Exploration exploration = explore(workloads, board, options_);
    for (const std::string& warning : exploration.warnings) warn(warning);
    say("{}{}", print_verdict(exploration), boards_.size() > 1 ? "\n" : "");
    return exploration;
  }

  std::vector<std::filesystem::path> models_;
  std::vector<const Board*> boards_;
  ModelOptions model_;
  std::filesystem::path target_;
  std::filesystem::path base_;
  std::set<size_t> kinds_;
  std::optional<bool> extended_;
  ExploreOptions options_;
};

const Registration<Explore> kRegistration("explore", "Find the fastest architecture for some models that fits a board");

}  // namespace
}  // namespace systola
