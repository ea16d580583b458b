#pragma once

#include <cstddef>
#include <cstdint>

#include "arch/number_format.h"

namespace systola {

/// The distance between vectors must be a multiple of this many lanes.
constexpr size_t kHostLanes = 8;

/// The operands of one MatMul. Steps count lanes.
struct Multiplication {
  const Scalar* inputs;
  size_t input_step;
  int64_t* accumulators;
  size_t accumulator_step;
  size_t count;
  bool adds;
  const double* weights;  ///< the bias row and then the others, `pitch` apart, each weight as its real value
  size_t lanes;
  size_t pitch;
};

/// Runs a MatMul on the host's widest vector instructions, and returns how many results saturated.
int64_t multiply_vectors(const Multiplication& operands, const NumberFormat& format, bool has_wide_sums);

}  // namespace systola
