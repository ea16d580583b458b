#include <utility>

#include "arch/architecture_file.h"
#include "arch/artifact_files.h"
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
    model_.declare(options, true, true);
    declare_target_folder(options, target_);
    options.path("-a,--arch", "FILE", base_,
                 "The architecture to compare with, which also gives the data type; by default the board's preset");
    options.flag("--extended", extended_, "Search only extended architectures, or only stock ones; by default both");
  }

  int run() override {
    // The board is to be filled whatever the other options say of its memory.
    const BoardMemory& memory = *std::exchange(model_.bus.board, nullptr);
    const Bus bus = model_.bus.over(board_bus(memory, default_clock_mhz(memory.family)), {});
    model_.bus.warn_if_dropped(&memory, bus);
    const double clock_mhz = model_.bus.clock_mhz.value_or(default_clock_mhz(memory.family));
    const Board& board = find_board(memory.name);
    const std::filesystem::path base = base_.empty() ? board.preset : base_;
    warn_if_unused(model_.image, model_.calibration);
    const LoadedModel model = model_.load(bus);

    const Search search = search_architectures(model.graph, board, {read_architecture(base), extended_, model.options});
    fmt::print("{}", print_trade_off(search, board, clock_mhz));
    fmt::print("The search took {}.\n\n", counted(search.compiles, "compile"));
    for (const std::string& warning : search.compilation.warnings) warn(warning);
    std::fflush(stdout);

    const int64_t cycles = confirm_on_rtl(search.compilation.artifacts, announced_device_options(bus));
    fmt::print("{}", print_winner(search.winner.arch, cycles, clock_mhz));
    std::optional<int64_t> base_cycles;
    if (search.base) base_cycles = confirm_on_rtl(*search.base, announced_device_options(bus));
    fmt::print("{}", print_comparison(cycles, architecture_name(base), base_cycles));

    const std::filesystem::path tarch = target_ / (artifact_name(model_.model.stem(), board.name) + ".tarch");
    write_file(tarch, print_architecture(search.winner.arch));
    fmt::print("Wrote {}. Compile for it with {}.\n", tarch.string(),
               bus.board != nullptr
                   ? fmt::format("--board {} --clock {:g}", board.name, clock_mhz)
                   : fmt::format("-d {} --dram-latency {}", bus.axi_width_bits, bus.dram_latency_cycles));
    return 0;
  }

 private:
  ModelOptions model_;
  std::filesystem::path target_;
  std::filesystem::path base_;
  std::optional<bool> extended_;
};

const Registration<Explore> kRegistration("explore", "Find the fastest architecture for a model that fits a board");

}  // namespace
}  // namespace systola
