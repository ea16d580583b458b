#pragma once

// From what a user says about the bus to the Bus itself.

#include <optional>
#include <string>
#include <string_view>

#include "arch/architecture.h"
#include "arch/boards.h"

namespace systola {

/// A board's ports and memory, seen from a core at this clock. Refuses a clock that the board does not take.
Bus board_bus(const BoardMemory& board, double clock_mhz);

/// Such as "kv260's memory and a 128-bit bus", or "a 64-bit bus and a DRAM latency of 32".
std::string describe_bus(const Bus& bus);

/// The options that the user gave. A width or a latency asks for a memory without a board's limits, and is refused
/// beside a board.
struct BusRequest {
  const BoardMemory* board = nullptr;
  std::optional<double> clock_mhz;
  std::optional<int> axi_width_bits;
  std::optional<int> dram_latency_cycles;

  /// `usual`, with what the user gave in its place. A board that the user did not name gives way to a clock that it
  /// does not take.
  Bus over(const Bus& usual, const Architecture& arch) const;

  /// The same over the board that the architecture is named after, unless there is a width or a latency.
  Bus for_architecture(std::string_view name, const Architecture& arch) const;

  /// The clock at which to quote times on one of those buses.
  double quoted_clock_mhz(const Bus& bus) const;
};

}  // namespace systola
