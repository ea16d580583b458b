#pragma once

#include <cstdint>

#include "graph/operations.h"

namespace systola {

/// As `original_macs`, for a convolution that does none of the model's multiply-accumulates.
constexpr int64_t kNoMacs = -1;

/// The multiply-accumulates of a convolution between tensors of these shapes, without products with its padding. Like
/// the usual counts of a model's work, it leaves out transposed convolutions.
int64_t count_macs(const op::Conv& conv, const Shape& input, const Shape& weights, const Shape& result);

}  // namespace systola
