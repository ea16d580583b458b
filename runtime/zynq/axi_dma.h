#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>

#include "runtime/driver/systola_dma.h"
#include "runtime/zynq/host.h"
#include "runtime/zynq/poll.h"

namespace systola {

/// Registers do not tell the stream's width, so addresses and lengths suit the widest that there is.
constexpr size_t kWidestBeatBytes = SYSTOLA_WIDEST_BEAT_BYTES;

/// The fewest bytes that are whole beats and whole instructions.
constexpr size_t stream_unit_bytes(size_t instruction_bytes) { return std::lcm(kWidestBeatBytes, instruction_bytes); }

/// The memory-to-stream channel of AMD's AXI DMA, in simple mode: systola_dma.h, with refusals for statuses.
class AxiDma {
 public:
  explicit AxiDma(Registers& registers);

  /// Resets and starts the channel, and measures its length register. Refuses if it is no such DMA.
  void reset(Seconds timeout);

  /// Streams the bytes in as many transfers as the length register calls for, and gives how many were taken before one
  /// stalled for `timeout`. Refuses if the DMA reports an error.
  [[nodiscard]] size_t send(uint32_t address, size_t size_bytes, size_t instruction_bytes, Seconds timeout);

  /// Refuses if the DMA reports an error. Gives whether its last transfer is over.
  bool check_idle();

  /// Whether our last transfer is still the DMA's last: nobody else has sent one, or loaded a bitstream.
  bool is_as_we_left_it();

  /// Valid after `reset`.
  int length_bits() const;

  SystolaDma& state() { return state_; }

 private:
  SystolaDma state_;
};

}  // namespace systola
