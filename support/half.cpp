#include "support/half.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace systola {

float half_to_float(uint16_t half) {
  const int exponent = (half >> 10) & 31;
  const auto fraction = static_cast<float>(half & 1023);
  float magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? HUGE_VALF : std::numeric_limits<float>::quiet_NaN();
  return (half & 0x8000) != 0 ? -magnitude : magnitude;
}

uint16_t float_to_half(float value) {
  constexpr int kInfinity = 0x7c00;
  if (std::isnan(value)) return kInfinity | 0x200;
  const float magnitude = std::min(std::abs(value), 65536.0F);
  const int exponent = std::max(std::ilogb(magnitude), -14);
  // The leading one of a normal number carries into the exponent's field, and so does rounding up.
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return (std::signbit(value) ? 0x8000 : 0) | (((exponent + 14) << 10) + steps);
}

}  // namespace systola
