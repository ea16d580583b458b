#pragma once

#include <optional>

#include "cli/support/options.h"
#include "rtl/boards/board.h"
#include "support/text.h"

namespace systola {

/// --board and --clock.
struct BoardOptions {
  /// Gives the first of the two.
  Option& declare(Options& options, const std::string& purpose) {
    Option& option = declare_board(options, purpose);
    options.real("--clock", "MHZ", clock_mhz, 1, 1000,
                 "The core's clock on that board; by default 50 on Zynq-7000 and 100 on UltraScale+");
    return option;
  }

  Option& declare_board(Options& options, const std::string& purpose) {
    return options.add("--board", "NAME", purpose + ": " + join(board_names(), ", "),
                       [this](const std::string& name) { board = &find_board(name); });
  }

  /// Once there is a board.
  double clock(const Architecture& arch) const {
    return clock_mhz.value_or(default_clock_mhz(board->family, arch.data_type));
  }

  const Board* board = nullptr;
  std::optional<double> clock_mhz;
};

}  // namespace systola
