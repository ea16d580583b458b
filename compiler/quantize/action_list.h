#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/machine_network.h"
#include "compiler/quantize/grid.h"

namespace systola {

/// Where a SIMD pass reads and writes.
struct Route {
  int from = 0;
  int to = 0;
  bool adds = false;
};

/// Appends actions to a layer. Its SIMD passes use register 1 alone, and never write a register and a plane at once.
class ActionList {
 public:
  ActionList(MachineLayer& layer, const Grid& grid) : layer_(layer), grid_(grid) {}

  void fetch(const std::vector<Source>& sources, int plane, bool adds = false, BlockRows multipliers = {});
  void store(BufferId buffer, int plane, std::optional<action::DrainSettings> drain = std::nullopt);
  void clear(int plane);

  /// One pass of `op` between a plane and a constant for each lane.
  void apply(SimdOp op, const LaneValues& constant, Route route);

  /// Combines what the sources read into `plane`: in one pass if that is a single pixel, else in two, through
  /// `scratch`.
  void combine(SimdOp op, const std::vector<Source>& sources, const LayerOutline& outline, int plane, int scratch);

  /// Combines `others` into `plane` with `op`, in one pass for each plane involved.
  void reduce(SimdOp op, int plane, const std::vector<int>& others);

  /// Multiplies by constants that need not lie on the grid, in as few passes as keep each within its allowed error. A
  /// route that adds spoils the plane that it reads.
  void multiply(const LaneValues& factors, const LaneValues& allowed_errors, Route route);

 private:
  void add_loop(std::vector<action::PlaneOperation> body);

  MachineLayer& layer_;
  Grid grid_;
  BlockRows held_;  ///< the constant in the register, if it holds one
};

}  // namespace systola
