#pragma once

#include "compiler/quantize/ranges/gains.h"
#include "compiler/quantize/ranges/observations.h"

namespace systola {

/// A channel that was quiet in the samples may be as loud as the others, unless its effect on the outputs shows that it
/// is measured in smaller units.
LaneValues measured_input_range(const BufferObservation& seen, const SquaredGains& gains);

}  // namespace systola
