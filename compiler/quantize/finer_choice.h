#pragma once

#include <string>

#include "arch/architecture.h"

namespace systola {

/// The remedy for rounding errors: which other hardware keeps more precision than this, if any does.
inline std::string finer_choice(const Architecture& arch) {
  const int bits = arch.format().bits;
  if (bits == 32) return "rescale the model's extreme weights and values, since no data type is wider";
  if (!arch.is_extended()) return "use an extended architecture, such as ultra96v2_ext, or a wider data_type";
  if (arch.data_type == DataType::Fp18Bp10) return "use FP32BP16 on a stock architecture";
  return "use a wider data_type: FP18BP10, or FP32BP16 on a stock architecture";
}

}  // namespace systola
