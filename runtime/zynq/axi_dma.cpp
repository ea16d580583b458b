#include "runtime/zynq/axi_dma.h"

#include <bit>

#include "runtime/zynq/driver_bridge.h"
#include "support/error.h"

namespace systola {

AxiDma::AxiDma(Registers& registers) : state_{.platform = platform_of(registers)} {}

void AxiDma::reset(Seconds timeout) { check_status(systola_dma_reset(&state_, to_microseconds(timeout)), state_); }

size_t AxiDma::send(uint32_t address, size_t size_bytes, size_t instruction_bytes, Seconds timeout) {
  SYSTOLA_CHECK(state_.longest_bytes != 0 && address % kWidestBeatBytes == 0 && size_bytes % kWidestBeatBytes == 0,
                "cannot send {} bytes from {:#x}", size_bytes, address);
  const SystolaStatus status =
      systola_dma_send(&state_, address, size_bytes, instruction_bytes, to_microseconds(timeout));
  if (status != SYSTOLA_HANG) check_status(status, state_);
  return state_.sent_bytes;
}

bool AxiDma::check_idle() {
  bool is_idle = false;
  check_status(systola_dma_check(&state_, &is_idle), state_);
  return is_idle;
}

bool AxiDma::is_as_we_left_it() { return systola_dma_is_as_we_left_it(&state_); }

int AxiDma::length_bits() const { return std::countr_one(state_.longest_bytes); }

}  // namespace systola
