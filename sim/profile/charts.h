#pragma once

// The report's pictures, as SVG for the page's style sheet.

#include <string>

#include "sim/profile/profile.h"

namespace systola {

/// The colour of a state, which is also that of the unit that the array then waits for.
const char* state_colour(ArrayState state);

/// The layers, the array's states and each unit's activity, over time.
std::string timeline_chart(const Profile& profile);

/// Each layer's MACs a cycle against its MACs for a byte on its busiest DRAM channel.
std::string roofline_chart(const Profile& profile, const Architecture& arch);

/// The live vectors of local memory, the accumulators and DRAM0, over time. The 8-bit core's accumulators are left out.
std::string memory_chart(const Profile& profile, const Artifacts& artifacts);

}  // namespace systola
