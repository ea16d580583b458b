#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "arch/boards.h"
#include "arch/zynq.h"
#include "rtl/boards/resources.h"

namespace systola {

struct Board {
  std::string_view name;    ///< as --board spells it
  std::string_view preset;  ///< the architecture that is usual on it
  std::string_view part;
  std::string_view
      board_files;  ///< the middle of Vivado's name for them, which has a vendor before and a version after
  ZynqFamily family;
  Resources capacity;
  uint64_t ddr_bytes;        ///< that the fabric reaches from address 0
  std::string_view fan_pin;  ///< if the fabric drives the fan

  int axi_width_bits() const { return port_width_bits(family); }
  double default_clock_mhz() const { return systola::default_clock_mhz(family); }
  double highest_clock_mhz() const { return systola::highest_clock_mhz(family); }

  /// Its DSPs are DSP48E1 or DSP48E2.
  int dsp_generation() const { return family == ZynqFamily::Zynq7000 ? 1 : 2; }
  /// That the block design can give an 8-bit core, beside the port for its instructions.
  int most_dram_ports() const { return family == ZynqFamily::Zynq7000 ? 3 : 4; }

  /// What the block design's DMA and interconnect leave for the core.
  Resources available() const;
};

std::span<const Board> boards();
std::vector<std::string> board_names();

/// Takes any case, with or without hyphens. Refuses an unknown name.
const Board& find_board(std::string_view name);

/// `options`, with local memory in UltraRAM if the core fits the board only so.
RtlOptions choose_memories(const Architecture& arch, RtlOptions options, const Board& board);

/// Refuses ports and memories of kinds that the board lacks.
void check_connections(const RtlOptions& options, const Board& board);

/// The same, and also, with the numbers, a core that is too large.
void check_fit(const Architecture& arch, const RtlOptions& options, const Board& board);

/// A table of what the core needs and what the board has.
std::string print_fit(const Resources& needed, const Board& board);

}  // namespace systola
