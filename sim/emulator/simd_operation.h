#pragma once

#include <cstdint>
#include <span>

#include "arch/instruction.h"
#include "arch/number_format.h"

namespace systola {

/// Applies `op` to each lane of `result`, which may be one of the sources. Returns how many lanes saturated.
int64_t apply_simd(SimdOp op, const NumberFormat& format, const Scalar* left, const Scalar* right,
                   std::span<Scalar> result);

}  // namespace systola
