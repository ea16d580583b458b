#pragma once

#include <string>
#include <vector>

#include "runtime/session.h"
#include "runtime/zynq/zynq_device.h"

namespace systola {

/// Such as "100 MHz, at which timing closed".
std::string describe_clock(const SystolaClock& clock);

/// Lines of text: what the driver found, and the time that a run spends in each step, the host's included.
std::string timing_report(const ZynqReport& report, const std::vector<StepTime>& session_steps);

}  // namespace systola
