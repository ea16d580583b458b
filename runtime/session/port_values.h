#pragma once

// What `pack_port` does to a single value.

#include "runtime/port.h"

namespace systola {

inline double scale_of(const Port& port, int64_t channel) {
  return port.scales.empty() ? 1.0 : double{port.scales[channel]};
}

inline int zero_point_of(const Port& port, int64_t block) {
  return port.zero_points.empty() ? 0 : port.zero_points[block];
}

/// The word that spells the value in so many digits. Rounds half up, and notes in `overflow` if it saturates.
int to_word(double value, double scale, int zero_point, int digits, Overflow& overflow);

[[noreturn]] void refuse_nan(const Port& port, int64_t element);

}  // namespace systola
