#pragma once

// The drain's parameters. Between its two halves a lane's value v is an integer, whose unit this chooses: fine enough
// that the slope can reach the result's steps, and coarse enough that the multiplier fits and nothing saturates early.

#include <algorithm>
#include <cmath>
#include <vector>

#include "compiler/int8/quantize/stage_context.h"

namespace systola::int8 {

/// For each lane. They follow from the buffers' ranges, and not from their scales.
std::vector<Reach> find_reaches(const StageContext& context);

/// For each lane, the finest scales that the drain can work with.
struct ScaleFloors {
  std::vector<double> result;
  std::vector<double> operand;
};

ScaleFloors find_scale_floors(const StageContext& context, const std::vector<Reach>& reaches, const SumFormat& sums);

/// Gives a stage its parameters, table and operands. `losses` are to be added to the sums.
void write_drain(const StageContext& context, const std::vector<Reach>& reaches, const SumFormat& sums,
                 const std::vector<double>& losses, DigitStage& written);

constexpr int kLargestShift = 3;

/// The accumulator at which a shift saturates.
inline double largest_sum(int shift) { return std::ldexp(1.0, kSumBits - 1 + kShiftUnit * shift); }

inline int least_shift(double accumulator) {
  int shift = 0;
  while (shift < kLargestShift && accumulator > largest_sum(shift)) ++shift;
  return shift;
}

/// The largest accumulator that must not saturate.
inline double largest_accumulator(const LaneSum& sum, const Reach& reach) {
  return sum.unit > 0 ? std::min(sum.bound, sum.origin + reach.sum / sum.unit) : 0;
}

}  // namespace systola::int8
