#include "runtime/zynq/driver_bridge.h"

#include <cmath>

#include "arch/isa/identity.h"
#include "runtime/zynq/poll.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {

SystolaPlatform platform_of(Registers& registers) {
  static constexpr auto of = [](void* context) { return static_cast<Registers*>(context); };
  return {
      .context = &registers,
      .read_register = [](void* context, uint32_t offset) { return of(context)->read(offset); },
      .write_register = [](void* context, uint32_t offset, uint32_t value) { of(context)->write(offset, value); },
      .pause = sleep_microseconds,
      .clock_khz =
          [](void* context) { return static_cast<uint32_t>(std::lround(1e3 * of(context)->clock_mhz().value_or(0))); }};
}

void refuse_status(SystolaStatus status, std::string_view detail) {
  const SystolaExplanation explanation = systola_explain(status);
  refuse("{}{}{}. {}", explanation.cause, detail.empty() ? "" : ": ", detail, explanation.remedy);
}

void check_status(SystolaStatus status, const SystolaDma& dma) {
  switch (status) {
    case SYSTOLA_OK: return;
    case SYSTOLA_NO_DMA: refuse_status(status, dma.symptom);
    case SYSTOLA_DMA_DECODE_ERROR:
    case SYSTOLA_DMA_SLAVE_ERROR:
    case SYSTOLA_DMA_INTERNAL_ERROR: refuse_status(status, fmt::format("they are at {:#x}", dma.last_address));
    default: refuse_status(status);
  }
}

void check_status(SystolaStatus status, const SystolaClock& clock) {
  if (status == SYSTOLA_OK) return;
  const std::string mmcm =
      clock.lowest_khz == 0 ? "" : fmt::format("the MMCM is set up for an fclk0 of {} MHz", SYSTOLA_MMCM_INPUT_MHZ);
  if (status == SYSTOLA_CLOCK_NOT_LOCKED) refuse_status(status, mmcm);
  refuse_status(status, fmt::format("it runs at {:g} MHz, and timing closed at {:g} MHz{}{}", clock.actual_khz / 1e3,
                                    clock.closed_khz / 1e3, mmcm.empty() ? "" : "; ", mmcm));
}

void check_status(SystolaStatus status, const SystolaDma& dma, const SystolaCoreReport& core,
                  const Architecture& arch) {
  if (status != SYSTOLA_OTHER_ARCHITECTURE) return check_status(status, dma);
  if (core.is_tensil) refuse_status(status, core.difference);
  const Bytes found(core.identity, core.identity + identity_of(arch).size());
  refuse_status(status, describe_identity_difference(found, arch));
}

void check_status(SystolaStatus status, const SystolaDriver& driver, const Architecture& arch) {
  if (status == SYSTOLA_CLOCK_TOO_FAST || status == SYSTOLA_CLOCK_TOO_SLOW || status == SYSTOLA_CLOCK_NOT_LOCKED) {
    check_status(status, driver.clock);
  }
  if (status != SYSTOLA_HANG) return check_status(status, driver.dma, driver.core, arch);
  const auto instructions = [&](size_t bytes) {
    return with_commas(static_cast<int64_t>(bytes / driver.binary->core.instruction_bytes));
  };
  refuse_status(status, fmt::format("no progress for {:.2f} s, with {} of {} instructions known to be taken",
                                    static_cast<double>(driver.last.longest_us) / 1e6,
                                    instructions(driver.dma.sent_bytes), instructions(driver.last.size_bytes)));
}

}  // namespace systola
