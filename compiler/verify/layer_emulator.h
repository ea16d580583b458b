#pragma once

#include <functional>
#include <vector>

#include "compiler/schedule/schedule.h"
#include "graph/tensor.h"
#include "sim/machine.h"

namespace systola {

/// A buffer as the emulator held it when the layer that stores it had ended.
struct StoredBuffer {
  int layer = -1;  ///< -1 for an input
  BufferId buffer = 0;
  std::vector<Scalar> values;  ///< ordered like a Table
  int64_t saturated = 0;       ///< among the results of the layer's instructions
};

/// Runs a network's instructions on the emulator one layer after another, so that every buffer can be read before its
/// room is used again. The compiled program is the same instructions, interleaved, and gives the same bits.
class LayerEmulator {
 public:
  using Observer = std::function<void(const StoredBuffer&)>;

  /// The network must outlive this.
  LayerEmulator(const MachineNetwork& network, const Target& target, Strategy strategy = Strategy::LocalVars);

  const Target& target() const { return target_; }

  /// From one tensor for each input port to one for each output port.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs, const Observer& observer = {});

 private:
  std::vector<Scalar> read_buffer(BufferId buffer) const;

  const MachineNetwork& network_;
  Target target_;
  Schedule schedule_;
  Machine machine_;
};

}  // namespace systola
