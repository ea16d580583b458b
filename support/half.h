#pragma once

#include <cstdint>

namespace systola {

/// From the bits of an IEEE half-precision number.
float half_to_float(uint16_t half);

/// To the nearest, with ties to even.
uint16_t float_to_half(float value);

}  // namespace systola
