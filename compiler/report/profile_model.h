#pragma once

#include "arch/artifacts.h"
#include "sim/profile/profile.h"
#include "sim/rtl_device.h"

namespace systola {

/// Profiles a compiled model with the bus of `options.testbench`: on the RTL, or with the cycle model if `is_estimate`.
/// Cycles do not depend on the data, so each program runs on zeros and the host's steps do not run.
Profile profile_model(const Artifacts& artifacts, const RtlDeviceOptions& options, bool is_estimate);

}  // namespace systola
