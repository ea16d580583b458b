#pragma once

// The boards, as far as they decide a model's speed. The scheduler, the harness and the block design all read this.

#include <string>
#include <string_view>

#include "arch/number_format.h"
#include "arch/zynq.h"

namespace systola {

/// Of the ports from the fabric to DRAM.
constexpr int port_width_bits(ZynqFamily family) { return family == ZynqFamily::Zynq7000 ? 64 : 128; }

/// What a design is built at unless the user asks for another clock. Tensil's core, whose paths are longer than ours,
/// is known to close timing there.
constexpr double default_clock_mhz(ZynqFamily family) { return family == ZynqFamily::Zynq7000 ? 50 : 100; }
/// The same for any architecture. The 8-bit core's reference clock is twice that, and its DSPs' twice again.
constexpr double default_clock_mhz(ZynqFamily family, DataType type) {
  return default_clock_mhz(family) * (type == DataType::Int8 ? 2 : 1);
}
/// The most that the processing system's ports take.
constexpr double highest_clock_mhz(ZynqFamily family) { return family == ZynqFamily::Zynq7000 ? 250 : 333; }
constexpr double kLowestClockMhz = 10;

/// A rough guess at the multiply-accumulates that a host step makes in a second, on one Cortex-A9 or Cortex-A53.
constexpr double host_macs_a_second(ZynqFamily family) { return family == ZynqFamily::Zynq7000 ? 1.5e8 : 5e8; }

/// How a board's DRAM looks from the fabric. The figures come from vendors' guides and published measurements.
struct BoardMemory {
  std::string_view name;  ///< as --board spells it
  ZynqFamily family;
  /// In long bursts. All ports share it, for reads, writes and instructions alike.
  int sustained_megabytes_a_second;
  int read_latency_ns;         ///< from an address to its first beat
  int write_latency_ns;        ///< from a last beat to its response
  int bursts_in_flight = 8;    ///< on each port, in each direction
  int least_burst_bytes = 64;  ///< a shorter burst takes as much of the bandwidth
};

/// The boards' names, with commas between them.
std::string list_boards();

/// Takes any case, with or without hyphens. Refuses an unknown name.
const BoardMemory& find_board_memory(std::string_view name);

/// The board that an architecture is named after, as "kv260", "kv260_ext" and "mine_kv260" are. Null if there is none.
const BoardMemory* implied_board(std::string_view architecture_name);

/// The whole cycles that it takes for so many nanoseconds to pass.
int cycles_in(int nanoseconds, double clock_mhz);

bool takes_clock(const BoardMemory& board, double clock_mhz);

/// Refuses a clock that the board does not take.
void check_clock(const BoardMemory& board, double clock_mhz);

}  // namespace systola
