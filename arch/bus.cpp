#include "arch/bus.h"

#include "support/error.h"

namespace systola {
namespace {

constexpr double kClockWithoutBoardMhz = 100;

}  // namespace

Bus board_bus(const BoardMemory& board, double clock_mhz) {
  check_clock(board, clock_mhz);
  return {port_width_bits(board.family), cycles_in(board.read_latency_ns, clock_mhz), &board, clock_mhz};
}

std::string describe_bus(const Bus& bus) {
  if (bus.board != nullptr) return fmt::format("{}'s memory and a {}-bit bus", bus.board->name, bus.axi_width_bits);
  return fmt::format("a {}-bit bus and a DRAM latency of {}", bus.axi_width_bits, bus.dram_latency_cycles);
}

Bus BusRequest::over(const Bus& usual, const Architecture& arch) const {
  const bool is_plain = axi_width_bits || dram_latency_cycles;
  if (board != nullptr) {
    if (is_plain) {
      refuse("the board {} has its own bus width and DRAM latency. Leave out either --board, or -d and --dram-latency",
             board->name);
    }
    const double usual_clock =
        usual.board == board ? usual.clock_mhz : default_clock_mhz(board->family, arch.data_type);
    return board_bus(*board, clock_mhz.value_or(usual_clock));
  }
  const double clock = clock_mhz.value_or(usual.clock_mhz);
  if (usual.board != nullptr && !is_plain && takes_clock(*usual.board, clock)) return board_bus(*usual.board, clock);
  // A board's latency holds only at its clock, and beside its other limits.
  const int usual_latency = (usual.board == nullptr ? usual : Bus()).dram_latency_cycles;
  return {axi_width_bits.value_or(usual.axi_width_bits), dram_latency_cycles.value_or(usual_latency)};
}

Bus BusRequest::for_architecture(std::string_view name, const Architecture& arch) const {
  const BoardMemory* implied = axi_width_bits || dram_latency_cycles ? nullptr : implied_board(name);
  return over(implied == nullptr ? Bus() : board_bus(*implied, default_clock_mhz(implied->family, arch.data_type)),
              arch);
}

double BusRequest::quoted_clock_mhz(const Bus& bus) const {
  return bus.board != nullptr ? bus.clock_mhz : clock_mhz.value_or(kClockWithoutBoardMhz);
}

}  // namespace systola
