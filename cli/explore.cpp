#include "arch/architecture_file.h"
#include "arch/artifact_files.h"
#include "cli/support/board_options.h"
#include "cli/support/command.h"
#include "cli/support/model_options.h"
#include "cli/support/simulation_options.h"
#include "explore/confirm.h"
#include "explore/report.h"
#include "explore/search.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

class Explore : public Command {
 public:
  void declare(Options& options) override {
    model_.declare(options, true);
    board_.declare(options, "The board to fill").required();
    declare_target_folder(options, target_);
    options.path("-a,--arch", "FILE", base_,
                 "The architecture to compare with, which also gives the data type; by default the board's preset");
    options.flag("--extended", extended_, "Search only extended architectures, or only stock ones; by default both");
  }

  int run() override {
    const Board& board = *board_.board;
    const std::filesystem::path base = base_.empty() ? board.preset : base_;
    model_.bus.axi_width_bits = model_.bus.axi_width_bits.value_or(board.axi_width_bits());
    warn_if_unused(model_.image, model_.calibration);
    const LoadedModel model = model_.load();
    const Bus& bus = model.options.schedule.bus;

    const Search search = search_architectures(model.graph, board, {read_architecture(base), extended_, model.options});
    fmt::print("{}", print_trade_off(search, board, board_.clock()));
    fmt::print("The search took {}.\n\n", counted(search.compiles, "compile"));
    for (const std::string& warning : search.compilation.warnings) warn(warning);
    std::fflush(stdout);

    const int64_t cycles = confirm_on_rtl(search.compilation.artifacts, announced_device_options(bus));
    fmt::print("{}", print_winner(search.winner.arch, cycles, board_.clock()));
    std::optional<int64_t> base_cycles;
    if (search.base) base_cycles = confirm_on_rtl(*search.base, announced_device_options(bus));
    fmt::print("{}", print_comparison(cycles, architecture_name(base), base_cycles));

    const std::filesystem::path tarch = target_ / (artifact_name(model_.model.stem(), board.name) + ".tarch");
    write_file(tarch, print_architecture(search.winner.arch));
    fmt::print("Wrote {}. Compile for it with -d {}.\n", tarch.string(), bus.axi_width_bits);
    return 0;
  }

 private:
  ModelOptions model_;
  BoardOptions board_;
  std::filesystem::path target_;
  std::filesystem::path base_;
  std::optional<bool> extended_;
};

const Registration<Explore> kRegistration("explore", "Find the fastest architecture for a model that fits a board");

}  // namespace
}  // namespace systola
