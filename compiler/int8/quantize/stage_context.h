#pragma once

#include <vector>

#include "compiler/int8/calibrate/calibrate.h"
#include "compiler/int8/ir/digits.h"

namespace systola::int8 {

/// A stage, and the formats of the buffers around it.
struct StageContext {
  const StageNetwork& network;
  const Calibration& calibration;
  const PerLane<Interval>& ranges;
  const std::vector<DigitBuffer>& buffers;
  int index = 0;

  const Stage& stage() const { return network.stages[index]; }
  const DigitBuffer& result() const { return buffers[stage().result]; }
  BufferId id_of(const Source& source) const { return stage().outline.taps[source.tap].source; }
  const DigitBuffer& buffer_of(const Source& source) const { return buffers[id_of(source)]; }
  const float* scales_of(const Source& source) const {
    return &buffer_of(source).scales[static_cast<size_t>(source.block) * network.lanes];
  }
  /// Its tap is -1 if the lane has none.
  Source operand(int lane) const {
    return stage().combination == Combination::None ? Source() : stage().operands[lane / network.lanes];
  }
};

/// How large a lane's numbers must be able to get before they saturate, in real terms.
struct Reach {
  double sum = 0;
  double value = 0;  ///< of v
};

/// What one lane's accumulator stands for: the real sum is unit * (accumulator - origin).
struct LaneSum {
  double unit = 0;  ///< zero if the sum always is
  double origin = 0;
  double bound = 0;       ///< that the accumulator's magnitude never passes
  bool is_exact = false;  ///< its weights need no rounding
};

struct SumFormat {
  std::vector<LaneSum> lanes;
  bool is_high = true;  ///< products of high digits count 256 times; otherwise there are no others
  bool has_wide_weights = false;

  /// The real sum that a weight of one makes of an input of one.
  double step(size_t lane) const { return lanes[lane].unit * (is_high ? 256 : 1); }
};

}  // namespace systola::int8
