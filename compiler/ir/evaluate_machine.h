#pragma once

#include <functional>
#include <vector>

#include "arch/target.h"
#include "compiler/ir/machine_network.h"
#include "graph/tensor.h"

namespace systola {

/// A buffer as the machine would hold it, ordered like a Table.
struct MachineTable {
  std::vector<Scalar> values;
  /// How many of them come from a sum that saturated. Only stock accumulators do.
  int64_t saturated_sums = 0;
};

/// Sees each input, and each buffer once the layer that stores it has run. An input's layer is -1.
using MachineObserver = std::function<void(int layer, BufferId buffer, const MachineTable& table)>;

/// Evaluates a network in the machine's arithmetic, without a schedule, on one tensor for each input port, and gives
/// one for each output port. A program differs from it only where the order of stock products matters: in how ties
/// round, and where sums saturate.
std::vector<Tensor> evaluate_machine(const MachineNetwork& network, const Target& target,
                                     const std::vector<Tensor>& inputs, const MachineObserver& observer = {});

}  // namespace systola
