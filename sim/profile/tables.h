#pragma once

#include <string>
#include <vector>

#include "sim/profile/profile.h"

namespace systola {

/// Headings, a row for each layer, and the total. Only the first two columns hold text.
std::vector<std::vector<std::string>> layer_table(const Profile& profile);

/// The run's summary, with the array's cycles in each state, in all and by layer.
std::string profile_json(const Profile& profile);

/// A line for each instruction, with its start and its end.
std::string timings_csv(const Profile& profile);

}  // namespace systola
