#include "explore/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "arch/target.h"
#include "explore/explore.h"
#include "support/escape.h"
#include "support/text.h"
#include "support/text_table.h"

namespace systola {
namespace {

const char* kind_of(const Architecture& arch) { return Target(arch).family_name(); }

void add_resources(std::vector<std::string>& row, const Resources& resources) {
  for (const double amount : {resources.dsps, resources.block_rams, resources.ultra_rams}) {
    row.push_back(fmt::format("{:g}", amount));
  }
  row.push_back(with_commas(static_cast<int64_t>(resources.luts)));
}

std::string describe_run(const Architecture& arch, const RunTime& time, double clock_mhz, bool is_estimate) {
  return fmt::format(
      "{0}, the {1}x{1} {2} core (*) takes {3} cycles{4}: {5:.1f} frames a second at {6:g} MHz{7}.\n",
      is_estimate ? "By the estimate" : "On the RTL", arch.array_size, kind_of(arch), with_commas(time.cycles),
      is_estimate ? "" : " and gives the emulator's bits", 1 / time.seconds(clock_mhz), clock_mhz,
      time.host_seconds == 0 ? "" : fmt::format(", with an estimated {:.3g} ms on the host", 1e3 * time.host_seconds));
}

/// The rival must be able to run the model. `role` follows its name.
std::string compare(const Design& winner, const Rival& rival, size_t model, const char* role) {
  const RunTime& time = rival.design->times[model];
  return fmt::format("That is {:.2f} times the speed of {}, {}which takes {} at {:g} MHz.\n",
                     time.seconds(rival.design->clock_mhz) / winner.times[model].seconds(winner.clock_mhz),
                     escaped(rival.name), role, with_commas(time.cycles), rival.design->clock_mhz);
}

/// A preset of a kind that was not searched may be faster still.
const char* role_of_best_preset(const Exploration& exploration) {
  const Rival& best = *exploration.best_preset;
  const auto estimate = std::ranges::find(exploration.presets, best.name, &Rival::name);
  const bool is_beaten = std::ranges::any_of(exploration.presets, [&](const Rival& preset) {
    return preset.design && preset.design->seconds() < estimate->design->seconds();
  });
  return is_beaten ? "the board's best preset of the kinds searched, " : "the board's best preset, ";
}

}  // namespace

std::string print_trade_off(const std::vector<Design>& designs, const Design& winner, const Board& board) {
  std::vector<std::vector<std::string>> rows = {
      {"", "kind", "array", "local", "accumulators", "cycles", "MHz", "ms", "DSPs", "BRAMs", "URAMs", "LUTs"}};
  for (const Design& design : designs) {
    const Architecture& arch = design.arch;
    rows.push_back({arch == winner.arch ? "*" : "", kind_of(arch), std::to_string(arch.array_size),
                    with_commas(arch.local_depth), with_commas(arch.accumulator_depth),
                    with_commas(design.estimated_cycles), fmt::format("{:g}", design.clock_mhz),
                    fmt::format("{:.3f}", 1e3 * design.seconds())});
    add_resources(rows.back(), design.resources);
  }
  rows.push_back({"", "limit", "", "", "", "", "", ""});
  add_resources(rows.back(), search_limit(board, winner.arch));
  return print_table(rows, 2) +
         fmt::format("Cycles, times and LUTs are estimates.{}\n",
                     winner.times.size() > 1 ? " Cycles and times are geometric means over the models." : "");
}

std::string print_trade_off(const Search& search, const Board& board, double clock_mhz) {
  std::vector<Design> designs = search.trade_off;
  for (Design& design : designs) {
    design.clock_mhz = clock_mhz;
    if (design.times.empty()) design.times = {{design.estimated_cycles}};
  }
  return print_trade_off(designs, search.winner, board);
}

std::string print_verdict(const Exploration& exploration) {
  const Design& winner = exploration.winner;
  const bool has_several = exploration.models.size() > 1;
  std::string text;
  for (size_t model = 0; model < exploration.models.size(); ++model) {
    const auto add = [&](const std::string& line) { text += (has_several ? "  " : "") + line; };
    if (has_several) text += escaped(exploration.models[model]) + ":\n";
    add(describe_run(winner.arch, winner.times[model], winner.clock_mhz, exploration.is_estimate));
    if (exploration.best_preset)
      add(compare(winner, *exploration.best_preset, model, role_of_best_preset(exploration)));
    if (exploration.base && exploration.base->design) add(compare(winner, *exploration.base, model, ""));
  }
  if (exploration.base && !exploration.base->design) {
    text += fmt::format("{} cannot run {}.\n", escaped(exploration.base->name), has_several ? "them all" : "the model");
  }
  if (!exploration.best_preset)
    text += fmt::format("No preset of the board can run {}.\n", has_several ? "them all" : "the model");
  return text;
}

std::string print_winner(const Architecture& winner, int64_t rtl_cycles, double clock_mhz) {
  return describe_run(winner, {rtl_cycles}, clock_mhz, false);
}

std::string print_comparison(int64_t winner_cycles, std::string_view base_name, std::optional<int64_t> base_cycles) {
  if (!base_cycles) return fmt::format("{} cannot run the model.\n", base_name);
  return fmt::format("That is {:.2f} times the speed of {}, which takes {}.\n",
                     static_cast<double>(*base_cycles) / static_cast<double>(winner_cycles), base_name,
                     with_commas(*base_cycles));
}

}  // namespace systola
