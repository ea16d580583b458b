#include "arch/boards.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

/// Only the Ultra96's write latency is published. The other UltraScale+ boards have the same processing system, and
/// the Zynq-7000's is taken to be the same share of its read latency.
constexpr std::array<BoardMemory, 5> kMemories = {{
    {"pynqz1", ZynqFamily::Zynq7000, 1600, 420, 240},
    {"pynqz2", ZynqFamily::Zynq7000, 1600, 420, 240},
    {"ultra96v2", ZynqFamily::UltraScale, 3200, 256, 145},
    {"kv260", ZynqFamily::UltraScale, 12800, 245, 145},
    {"zcu104", ZynqFamily::UltraScale, 12800, 245, 145},
}};

const BoardMemory* board_called(std::string_view name) {
  const auto* found = std::ranges::find(kMemories, name, &BoardMemory::name);
  return found == kMemories.end() ? nullptr : found;
}

}  // namespace

std::string list_boards() {
  std::string names;
  for (const BoardMemory& board : kMemories) names += fmt::format("{}{}", names.empty() ? "" : ", ", board.name);
  return names;
}

const BoardMemory& find_board_memory(std::string_view name) {
  std::string plain = to_lower(name);
  std::erase_if(plain, [](char letter) { return letter == '-' || letter == '_'; });
  if (const BoardMemory* board = board_called(plain)) return *board;
  refuse("there is no board \"{}\". The boards are {}", printable(name), list_boards());
}

const BoardMemory* implied_board(std::string_view architecture_name) {
  for (const std::string_view word : split(architecture_name, '_')) {
    if (const BoardMemory* board = board_called(word)) return board;
  }
  return nullptr;
}

int cycles_in(int nanoseconds, double clock_mhz) { return static_cast<int>(std::ceil(nanoseconds * clock_mhz / 1000)); }

bool takes_clock(const BoardMemory& board, double clock_mhz) {
  return clock_mhz >= kLowestClockMhz && clock_mhz <= highest_clock_mhz(board.family);
}

void check_clock(const BoardMemory& board, double clock_mhz) {
  if (takes_clock(board, clock_mhz)) return;
  refuse("the clock is {:g} MHz, but on {} it must be from {:g} to {:g}", clock_mhz, board.name, kLowestClockMhz,
         highest_clock_mhz(board.family));
}

}  // namespace systola
