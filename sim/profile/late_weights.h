#pragma once

#include "sim/profile/timeline.h"

namespace systola {

/// The array sees only that its weights are late. For as long as they had not even reached local memory, this names the
/// unit that was bringing them instead, so that a layer which is bound by DRAM shows as such.
Timeline blame_late_weights(Timeline timeline, const Program& program, int local_depth);

}  // namespace systola
