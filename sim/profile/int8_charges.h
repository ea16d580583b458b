#pragma once

#include <cstdint>
#include <vector>

#include "arch/int8/instruction.h"
#include "sim/profile/timeline.h"

namespace systola {

/// The cycles from the end of the charge before this one are spent in `state`, on behalf of an instruction.
struct Charge {
  ArrayState state = ArrayState::HasNoInstruction;
  int64_t instruction = 0;
  int64_t end = 0;
};

/// A Drain starts as soon as its wait allows, but can do nothing until the source of its sums has started too. This
/// moves its start to that cycle, so that the drain does not seem to be at work all the time.
void delay_drains(const int8::Program& program, Timeline& timeline);

/// Explains each cycle of a run of the 8-bit core. Its array knows only which unit it waits for, and that unit may be
/// waiting for another. So a cycle in which the array neither takes a vector nor loads a tile goes to the instruction
/// that is under way in the unit that it names, or else in the window engine, the drain, the reader or the writer.
std::vector<Charge> find_charges(const int8::Program& program, const Timeline& timeline);

}  // namespace systola
