#pragma once

// Where the core's arithmetic, or the model itself, leaves no free choice of a scale.

#include <optional>
#include <vector>

#include "compiler/int8/calibrate/calibrate.h"

namespace systola::int8 {

/// The 256 values of a tensor that is bytes already: step * (digit - zero_point).
struct ByteGrid {
  float step = 1;
  int zero_point = 0;

  bool operator==(const ByteGrid&) const = default;
};

struct LaneId {
  BufferId buffer = 0;
  int lane = 0;
};

struct Ties {
  std::vector<std::vector<LaneId>> scale_groups;  ///< lanes that share a scale; spare lanes are in none
  PerLane<int> scale_group_of;
  std::vector<std::vector<LaneId>> zero_groups;  ///< blocks that share a zero point, each by its first lane
  std::vector<std::vector<BufferId>> width_groups;
  std::vector<bool> is_weights;                ///< for each buffer; the zero point of such a one is zero
  std::vector<std::optional<ByteGrid>> grids;  ///< for each buffer; one digit holds such a one exactly
};

/// `grids` are those that the model rounds its tensors to. Simplifying has left only their bounds, as clamps.
Ties find_ties(const StageNetwork& network, const Calibration& calibration, const std::vector<ByteGrid>& grids);

}  // namespace systola::int8
