#include "support/half.h"

#include <fp16.h>

namespace systola {

float half_to_float(uint16_t half) { return fp16_ieee_to_fp32_value(half); }

uint16_t float_to_half(float value) { return fp16_ieee_from_fp32_value(value); }

}  // namespace systola
