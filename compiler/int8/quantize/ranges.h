#pragma once

#include <vector>

#include "compiler/int8/ir/digits.h"
#include "compiler/int8/quantize/ties.h"
#include "compiler/int8/quantize/widths.h"

namespace systola::int8 {

/// The values that each lane should hold: what the samples show, less the rare
/// values that cost more to keep than to clip, plus room for the inputs that the samples do not show.
PerLane<Interval> choose_ranges(const StageNetwork& network, const Calibration& calibration, const Ties& ties,
                                const Widths& widths);

/// Gives the buffers the zero points, and the finest scales, that hold those ranges.
void choose_scales(const PerLane<Interval>& ranges, const Ties& ties, int lanes, std::vector<DigitBuffer>& buffers);

}  // namespace systola::int8
