#pragma once

// The time of the host's steps on one core of the board's processor.

#include <vector>

#include "arch/metadata.h"
#include "compiler/partition/partition.h"

namespace systola {

/// Gives each host step the time that a Session would take for it, and for the ports beside it. The ports at an end of
/// the model that has no host step count towards the nearest one. `metadata` has a step for each part.
void estimate_host_times(const std::vector<Part>& parts, const Target& target, Metadata& metadata);

/// The seconds of the same steps at the cautious rates that the partition is chosen by, where every node runs by
/// itself.
double weigh_host_work(const std::vector<Part>& parts, const Target& target);

}  // namespace systola
