#pragma once

// A run as curves: each is an average over every one of `bins` equal parts of the run.

#include <vector>

#include "sim/profile/profile.h"

namespace systola {

using Series = std::vector<double>;

/// The share of cycles that the array spends in a state.
Series state_series(const Profile& profile, ArrayState state, int bins);

/// The share of cycles in which a unit has an instruction under way.
Series unit_series(const Profile& profile, Unit unit, int bins);

/// The vectors of a memory that are live: written, and still to be read.
Series memory_series(const Profile& profile, const Artifacts& artifacts, Memory memory, int bins);

}  // namespace systola
