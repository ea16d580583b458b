#pragma once

#include <string>
#include <vector>

#include "arch/target.h"
#include "compiler/ir/machine_network.h"
#include "compiler/options.h"
#include "compiler/schedule/listing.h"
#include "compiler/schedule/plan.h"

namespace systola {

struct Schedule : Plan {
  Listing listing;
  Bytes constants;  ///< from address 0 of DRAM1
};

/// Chooses where each buffer lives and how each layer is cut, and writes the instructions. Refuses a network that does
/// not fit the memories.
Schedule schedule(const MachineNetwork& network, const Target& target, Strategy strategy);

/// A schedule that gives the same results, in which each layer ends before the next begins and stores whole buffers.
Schedule schedule_in_order(const MachineNetwork& network, const Target& target, Strategy strategy);

/// Each buffer's home and each layer's tiling, a line each.
std::string print_schedule(const Schedule& schedule, const MachineNetwork& network);

}  // namespace systola
