#pragma once

// Where a run falls short of the core's peak. A layer loses the cycles that it takes beyond those that its products
// would take at that peak.

#include <string>
#include <vector>

#include "sim/profile/profile.h"

namespace systola {

/// The layers of one kind, summed under its name.
struct KindProfile {
  LayerProfile sum;
  int layers = 0;
};

/// Those that lose most come first.
std::vector<KindProfile> group_by_kind(const Profile& profile);

/// The state that costs a layer most, or "padding" if it loses more while the array is busy. Empty without a loss.
std::string main_cause(const Profile& profile, const LayerProfile& layer);

/// Headings, and a row for each of the `most_rows` layers that lose most. Only the first three columns hold text.
std::vector<std::vector<std::string>> loss_table(const Profile& profile, size_t most_rows = 10);

/// Headings, and a row for each kind. Only the first two columns hold text.
std::vector<std::vector<std::string>> kind_table(const Profile& profile);

}  // namespace systola
