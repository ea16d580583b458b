#pragma once

#include <vector>

#include "compiler/int8/calibrate/calibrate.h"

namespace systola::int8 {

/// The least range for each lane of a buffer. A channel that was quiet in the samples may be as loud as its neighbours
/// in other inputs. Channels can be in very different units, so their loudness is their range times the root of their
/// effect on the outputs. Any loudness up to `affordable` costs next to nothing.
std::vector<Interval> borrow_ranges(const Calibration& calibration, BufferId id, const TiledBuffer& buffer,
                                    double affordable);

}  // namespace systola::int8
