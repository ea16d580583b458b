#pragma once

#include "arch/artifacts.h"
#include "sim/rtl_device.h"

namespace systola {

/// For Device::start: values from 0 to 1, as pictures usually have, or any digits for an 8-bit core.
std::vector<Bytes> made_up_inputs(const Artifacts& artifacts, uint32_t seed);

/// Runs the artifacts once on the RTL, with a made-up input, and gives the cycles. Outputs that differ from the
/// emulator's by a bit are an InternalError.
int64_t confirm_on_rtl(const Artifacts& artifacts, const RtlDeviceOptions& options);

}  // namespace systola
