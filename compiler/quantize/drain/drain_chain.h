#pragma once

#include <map>
#include <optional>

#include "compiler/ir/machine_network.h"
#include "compiler/quantize/drain/drain_table.h"
#include "compiler/quantize/grid.h"
#include "compiler/quantize/lanes.h"

namespace systola {

/// A drain's slope, and each slope of its table, lies below 4.
constexpr float kSteepestDrainSlope = 3.9F;

/// Steps that one Drain can do: v * gain + offset, then a slope or a curve, then a clamp.
class DrainChain {
 public:
  /// `offset` is the layer's bias. Lanes from `channels` on mean nothing.
  DrainChain(LaneValues offset, int channels);

  /// Adds an Affine, a Clamp, a Slope or a Curve at the end, or says that it cannot and stays as it was.
  /// `range` is that of the value before the step.
  bool absorb(const Step& step, const LaneValues& range);

  /// Whether adding to the accumulators still adds the same to the value.
  bool is_shift() const;
  bool has_table() const { return curve_.has_value(); }

  /// Lanes that share a table share their scales. With this, lane j gets table j % `count`, where there was one for
  /// all. A curve that is flat at both ends keeps its one, since its scales hardly vary.
  void use_tables(int count);

  /// For each lane, the variance that the rounding on both sides of the table adds to the result.
  LaneValues table_noise(const LaneValues& wanted, const LaneValues& sum_scale, const Grid& grid) const;

  /// The scale nearest to `wanted` at which the drain can write sums of scale `sum_scale`.
  LaneValues usable_scale(const LaneValues& wanted, const LaneValues& sum_scale, const Grid& grid) const;

  action::DrainSettings settings(const LaneValues& sum_scale, const LaneValues& scale, int lanes,
                                 const Grid& grid) const;

 private:
  bool absorb_affine(const step::Affine& affine);
  bool is_unbounded() const;
  bool is_linear() const { return slope_.empty() && !curve_; }
  /// The least scale for the value that enters the slope, the table or the clamp.
  LaneValues least_inner_scale(const LaneValues& sum_scale, const Grid& grid) const;
  /// For each lane, the largest value among those that share its table.
  LaneValues largest_by_table(const LaneValues& values) const;
  LaneValues table_input_scale(const LaneValues& sum_scale, const Grid& grid) const;
  /// By the scale of their input.
  std::map<float, DrainTable> fit_tables(const LaneValues& input_scale, const Grid& grid) const;

  size_t channels_;
  size_t tables_ = 1;
  LaneValues gain_;
  LaneValues offset_;
  LaneValues inner_range_;  ///< what the slope or the curve must see without saturation
  LaneValues slope_;
  std::optional<op::Unary> curve_;
  /// Any lanes may share a table, so these are the same in all lanes.
  float curve_gain_ = 1;
  float curve_offset_ = 0;
  LaneValues low_;
  LaneValues high_;
};

}  // namespace systola
