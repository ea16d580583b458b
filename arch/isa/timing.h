#pragma once

#include <cstdint>

#include "arch/access.h"

namespace systola {

/// When an instruction runs, in cycles from the start of a run: as the cycle model expects, or as the RTL showed.
struct Timing {
  int64_t start = 0;
  int64_t end = 0;  ///< from here on, other units may use its results and overwrite its operands
  /// From the cycle model, the unit that held it up last: its own if nothing did, Unit::Decoder if it arrived late.
  Unit waited_for = Unit::Decoder;
};

/// What goes through DRAM in a run, in whole beats of the bus.
struct Traffic {
  int64_t instruction_bytes = 0;
  int64_t data_bytes = 0;  ///< read and written

  int64_t bytes() const { return instruction_bytes + data_bytes; }

  Traffic& operator+=(const Traffic& other) {
    instruction_bytes += other.instruction_bytes;
    data_bytes += other.data_bytes;
    return *this;
  }
};

}  // namespace systola
