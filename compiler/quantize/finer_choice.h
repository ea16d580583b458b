#pragma once

#include <string>

#include "arch/target.h"

namespace systola {

/// The remedy for rounding errors: which other hardware keeps more precision than this, if any does.
inline std::string finer_choice(const Target& target) {
  const int bits = target.types.activation.bits;
  if (bits == 32) return "rescale the model's extreme weights and values, since no data type is wider";
  if (!target.has(Capability::WideSums))
    return "use an extended architecture, such as ultra96v2_ext, or a wider data_type";
  if (target.data_type == DataType::Fp18Bp10 || target.has(Capability::Digits))
    return "use FP32BP16 on a stock architecture";
  return "use a wider data_type: FP18BP10, or FP32BP16 on a stock architecture";
}

}  // namespace systola
