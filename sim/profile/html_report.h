#pragma once

#include <string>

#include "sim/profile/profile.h"

namespace systola {

/// One page with the timeline, a roofline, memory use and the table of layers. It has no scripts and loads nothing.
std::string html_report(const Profile& profile, const Artifacts& artifacts, double clock_mhz);

}  // namespace systola
