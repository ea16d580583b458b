#pragma once

#include "arch/artifacts.h"

namespace systola {

/// Refuses artifacts whose parts disagree, or whose program or data lie outside the architecture's memories.
void validate_artifacts(const Artifacts& artifacts);

}  // namespace systola
