#include "runtime/zynq/handshake.h"

#include "runtime/zynq/driver_bridge.h"

namespace systola {

Handshake::Handshake(AxiDma& dma, ContiguousMemory& memory, const Architecture& arch, Seconds timeout)
    : dma_(&dma),
      arch_(arch),
      timeout_us_(to_microseconds(timeout)),
      tables_(std::make_unique<CoreTables>(arch)),
      scratch_(memory, SYSTOLA_SCRATCH_BYTES, kDramAlignmentBytes, "the driver") {}

CoreKind Handshake::check() {
  SystolaCoreReport report{};
  const SystolaStatus status =
      systola_handshake(&dma_->state(), &scratch_.buffer(), &tables_->core(), timeout_us_, &report);
  check_status(status, dma_->state(), report, arch_);
  return report.is_tensil ? CoreKind::Tensil : CoreKind::Systola;
}

bool Handshake::greet(const Program& body) {
  const Bytes greeting = greeting_of(body, arch_);
  const SystolaStatus status = systola_greet(&dma_->state(), &scratch_.buffer(), view_of(greeting),
                                             tables_->core().instruction_bytes, timeout_us_);
  if (status != SYSTOLA_HANG) check_status(status, dma_->state());
  return status == SYSTOLA_OK;
}

}  // namespace systola
