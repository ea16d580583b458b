#pragma once

// All that `systola explore` does.

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "arch/bus.h"
#include "explore/search.h"
#include "sim/rtl_device.h"

namespace systola {

struct NamedArchitecture {
  std::string name;
  Architecture arch;
};

struct ExploreOptions {
  /// The clock, or a plain bus in place of each board's memory. Its own board is not read.
  BusRequest bus;
  /// To compare with, beside the presets. It also gives the data type.
  std::optional<NamedArchitecture> base;
  /// Among core_kinds(). Without any, all that have the base's data type and the precision asked for.
  std::vector<std::string> kinds;
  /// Leaves the RTL out, so that all cycles are estimates.
  bool is_estimate = false;
  /// Hears of the search as soon as it has ended, before the RTL runs.
  std::function<void(const Search&)> searched;
  /// By default, a quiet device on that bus.
  std::function<RtlDeviceOptions(const Bus&)> device_options;
};

/// An architecture that was given, and not found.
struct Rival {
  std::string name;
  std::optional<Design> design;  ///< none if it cannot run every model
};

struct Exploration {
  const Board* board = nullptr;
  std::vector<std::string> models;
  std::vector<Design> trade_off;  ///< as in Search, with estimates
  std::vector<Rival> presets;     ///< the board's, with estimates
  int compiles = 0;
  std::vector<std::string> warnings;

  bool is_estimate = false;  ///< otherwise the cycles of the following are counted on the RTL
  Design winner;
  std::optional<Rival> best_preset;  ///< of the kinds searched, if the board has any such
  std::optional<Rival> base;
};

/// "stock", "extended" and "8-bit".
std::vector<std::string> core_kinds();

/// Finds the core that runs the models fastest on the board.
Exploration explore(std::span<const Workload> workloads, const Board& board, const ExploreOptions& options);

/// How the winner runs each model, and how it compares.
std::string print_verdict(const Exploration& exploration);

/// An SVG picture of speed against DSPs, with a panel for each board.
std::string plot_trade_offs(std::span<const Exploration> explorations);

/// Writes each winner's .tarch and the plot, under names made from the models' and the boards'. Gives their paths, in
/// that order.
std::vector<std::filesystem::path> write_explorations(std::span<const Exploration> explorations,
                                                      const std::filesystem::path& folder);

}  // namespace systola
