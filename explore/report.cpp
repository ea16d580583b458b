#include "explore/report.h"

#include <fmt/core.h>

#include "arch/target.h"
#include "support/text.h"
#include "support/text_table.h"

namespace systola {
namespace {

bool has_same_core(Architecture a, const Architecture& b) {
  a.dram0_depth = b.dram0_depth;
  a.dram1_depth = b.dram1_depth;
  return a == b;
}

const char* kind_of(const Architecture& arch) { return Target(arch).family_name(); }

void add_resources(std::vector<std::string>& row, const Resources& resources) {
  for (const double amount : {resources.dsps, resources.block_rams, resources.ultra_rams}) {
    row.push_back(fmt::format("{:g}", amount));
  }
  row.push_back(with_commas(static_cast<int64_t>(resources.luts)));
}

}  // namespace

std::string print_trade_off(const Search& search, const Board& board, double clock_mhz) {
  std::vector<std::vector<std::string>> rows = {
      {"", "kind", "array", "local", "accumulators", "cycles", "ms", "DSPs", "BRAMs", "URAMs", "LUTs"}};
  for (const Design& design : search.trade_off) {
    const Architecture& arch = design.arch;
    rows.push_back({has_same_core(arch, search.winner.arch) ? "*" : "", kind_of(arch), std::to_string(arch.array_size),
                    with_commas(arch.local_depth), with_commas(arch.accumulator_depth),
                    with_commas(design.estimated_cycles),
                    fmt::format("{:.3f}", static_cast<double>(design.estimated_cycles) / clock_mhz / 1e3)});
    add_resources(rows.back(), design.resources);
  }
  rows.push_back({"", "limit", "", "", "", "", ""});
  add_resources(rows.back(), search_limit(board));
  return print_table(rows, 2) + fmt::format("Cycles, times at {:g} MHz and LUTs are estimates.\n", clock_mhz);
}

std::string print_winner(const Architecture& winner, int64_t rtl_cycles, double clock_mhz) {
  return fmt::format(
      "On the RTL, the {0}x{0} {1} core (*) takes {2} cycles and gives the emulator's bits: {3:.1f} frames a second at "
      "{4:g} MHz.\n",
      winner.array_size, kind_of(winner), with_commas(rtl_cycles), 1e6 * clock_mhz / static_cast<double>(rtl_cycles),
      clock_mhz);
}

std::string print_comparison(int64_t winner_cycles, std::string_view base_name, std::optional<int64_t> base_cycles) {
  if (!base_cycles) return fmt::format("{} cannot run the model.\n", base_name);
  return fmt::format("That is {:.2f} times the speed of {}, which takes {}.\n",
                     static_cast<double>(*base_cycles) / static_cast<double>(winner_cycles), base_name,
                     with_commas(*base_cycles));
}

}  // namespace systola
