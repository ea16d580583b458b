#pragma once

// Between the C driver and C++. Exceptions from a host's methods pass through the driver, which holds nothing to free.

#include <string_view>

#include "arch/architecture.h"
#include "runtime/driver/systola_driver.h"
#include "runtime/zynq/host.h"

namespace systola {

SystolaPlatform platform_of(Registers& registers);

/// The driver's explanation of the status, with `detail` after its cause.
[[noreturn]] void refuse_status(SystolaStatus status, std::string_view detail = {});

// Each of these refuses any status but SYSTOLA_OK, with the details that its other arguments hold.

void check_status(SystolaStatus status, const SystolaDma& dma);
void check_status(SystolaStatus status, const SystolaClock& clock);
void check_status(SystolaStatus status, const SystolaDma& dma, const SystolaCoreReport& core, const Architecture& arch);
void check_status(SystolaStatus status, const SystolaDriver& driver, const Architecture& arch);

}  // namespace systola
