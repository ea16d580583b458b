#pragma once

#include "compiler/int8/calibrate/calibrate.h"

namespace systola::int8 {

/// The drain adds an operand at a fixed weight, so the operand's scale cannot be far finer than that of the total.
/// Where a coarser one would harm the operand's other readers, as with a skip connection into a much louder tensor,
/// this makes it one of the stage's products instead. Says whether it changed anything, which outdates the calibration.
bool move_quiet_operands(StageNetwork& network, const Calibration& calibration);

}  // namespace systola::int8
