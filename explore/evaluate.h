#pragma once

// From an architecture to its size and its speed.

#include <span>
#include <vector>

#include "explore/search.h"

namespace systola {

/// With local memory in whichever kind of RAM lets it fit.
Resources resources_on(const Board& board, const Architecture& arch, const Bus& bus);

/// The same models with their graphs simplified, which need be done only once.
std::vector<Workload> simplified(std::span<const Workload> workloads);

/// Compiles simplified models for the core's base, without checking their accuracy. Refuses one that it cannot run.
Design estimate_design(std::span<const Workload> workloads, const Board& board, const Family& core);

struct CompiledDesign {
  Design design;
  std::vector<Compilation> compilations;  ///< for each model
};

/// Compiles the models as `systola compile` does. Its remedies for accuracy may change the estimates a little.
CompiledDesign compile_design(std::span<const Workload> workloads, const Board& board, const Design& design);

}  // namespace systola
