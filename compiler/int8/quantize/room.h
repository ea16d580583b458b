#pragma once

#include <vector>

#include "compiler/int8/calibrate/calibrate.h"
#include "compiler/int8/quantize/widths.h"

namespace systola::int8 {

/// Whether the result is the factor of a norm or of a mean. It is small in size, and grows as its input shrinks, so it
/// gets two digits and room.
bool makes_factor(const Stage& stage);

/// For each buffer, the factor by which its range exceeds what the samples suggest. One digit has few bits to spare.
/// Two spend on it as many as the outputs do not miss, so that inputs quite unlike the samples still fit.
std::vector<double> choose_room(const StageNetwork& network, const Calibration& calibration, const Widths& widths);

/// For each buffer, the range that each lane may have with two digits, times the root of its effect on the outputs.
std::vector<double> affordable_loudness(const std::vector<TiledBuffer>& buffers, const Widths& widths);

}  // namespace systola::int8
