#pragma once

#include <cstdint>
#include <string>

#include "sim/profile/profile.h"

namespace systola {

/// The run in the Trace Event format, which Perfetto opens: a track for the programs, one for the layers, one for each
/// unit and one for what the array waits for. One microsecond there is one cycle.
///
/// A track has a slice for each event, unless there are more than `most_slices`; then neighbours share one.
std::string perfetto_trace(const Profile& profile, int64_t most_slices = 50'000);

}  // namespace systola
