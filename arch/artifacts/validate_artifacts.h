#pragma once

#include "arch/artifacts.h"

namespace systola {

/// Refuses artifacts whose parts disagree. Addresses are for `checked_program`, so that a faulty program can be read.
void validate_artifacts(const Artifacts& artifacts);

}  // namespace systola
