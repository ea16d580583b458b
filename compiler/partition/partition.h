#pragma once

#include <string>
#include <vector>

#include "arch/target.h"
#include "graph/graph.h"

namespace systola {

/// Three graphs that run one after another and hand tensors on by name. Each reads the model's inputs and the outputs
/// of the graphs before it; each output of the model is an input of the model or an output of one of the three.
/// A graph with no outputs need not run.
struct Partition {
  Graph before;                         ///< on the host
  Graph array;                          ///< its inputs and outputs are floating point, and become the program's ports
  Graph after;                          ///< on the host
  std::vector<std::string> host_notes;  ///< what runs on the host, and what a Tensil driver sees instead
};

/// Decides where each node of a simplified graph runs. Refuses an operator that only the host has if it lies between
/// two products, or anywhere when `host_ops` is false. For an extended architecture, `before` may also pack a narrow
/// input so that the first layer fills the array.
Partition partition(const Graph& graph, const Target& target, bool host_ops);

}  // namespace systola
