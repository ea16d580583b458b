#pragma once

#include <string>

#include "explore/search.h"

namespace systola {

/// A table of the designs, with a mark on the winner.
std::string print_trade_off(const std::vector<Design>& designs, const Design& winner, const Board& board);
/// The same with all of them at one clock.
std::string print_trade_off(const Search& search, const Board& board, double clock_mhz);

/// A sentence each, from cycles counted on the RTL.
std::string print_winner(const Architecture& winner, int64_t rtl_cycles, double clock_mhz);
std::string print_comparison(int64_t winner_cycles, std::string_view base_name, std::optional<int64_t> base_cycles);

}  // namespace systola
