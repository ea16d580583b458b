#pragma once

#include <vector>

#include "arch/target.h"
#include "compiler/schedule/memory/placement.h"
#include "compiler/schedule/tiling.h"

namespace systola {

struct Plan {
  Placement placement;
  std::vector<Tiling> tilings;  ///< of each layer
  std::vector<Chain> chains;    ///< in order
  int64_t dram1_vectors = 0;
  bool shares_constants = false;  ///< equal ones are stored once
  Rings rings;                    ///< they divide the placement's room for constants
  int64_t parameter_vectors = 0;  ///< the end of DRAM1 that passes through the parameters' ring
};

/// Tensors kept in local memory save transfers but crowd the layers that stream, and the constants that layers
/// share. This tiles the layers under a few placements, and gives the one with the fewest estimated cycles. With
/// `may_chain`, it then runs in stripes the chains of layers that gain by it. Refuses a network that does not fit the
/// memories.
Plan plan(const MachineNetwork& network, const Target& target, Strategy strategy, bool may_chain);

}  // namespace systola
