#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "arch/target.h"
#include "compiler/ir/evaluate_tiled.h"
#include "runtime/session/host_steps.h"

namespace systola {

/// A buffer of a step's network, as the emulator left it.
struct EmulatedTensor {
  int layer = -1;  ///< in the step's own numbering; -1 for an input
  BufferId buffer = 0;
  Table values;
  int64_t saturated = 0;  ///< among the results of the instructions since the tensor before it
};

/// What the compiler chose for such a buffer.
struct TensorStorage {
  const LayerOutline* layer = nullptr;  ///< that stores it; null for an input
  /// For each lane of each block: the range beyond which a real value has lost more than by rounding.
  LaneValues lowest;
  LaneValues highest;
  double limit = 0;  ///< the largest magnitude that any channel holds
  double weight_loss = 0;
  int bits = 0;  ///< only on a core that has a choice
  /// It leads only to Exp, which makes zero of anything below its range.
  bool may_hold_masks = false;
};

/// One program, in real numbers and in the machine's.
class CoreStep {
 public:
  /// It sees the inputs, and then each buffer in the order in which they are stored.
  using Observer = std::function<void(EmulatedTensor)>;

  CoreStep() = default;
  CoreStep(const CoreStep&) = delete;
  CoreStep& operator=(const CoreStep&) = delete;
  virtual ~CoreStep() = default;

  virtual const std::vector<TiledBuffer>& buffers() const = 0;
  virtual const std::vector<BoundPort>& inputs() const = 0;
  virtual const std::vector<BoundPort>& outputs() const = 0;
  virtual TensorStorage storage(const EmulatedTensor& tensor) const = 0;

  /// Takes note of any scales that linking has added to the quantizer's, and that the runtime divides inputs by.
  void link_inputs(const std::vector<Port>& linked);

  /// Runs the step in floats, and adds its outputs to the values. Of the observer, `buffer` and `replacement` count.
  void evaluate(NamedTensors& values, const TiledObserver& observer = {});

  /// The same on the emulator.
  void emulate(NamedTensors& values, const Observer& observer);

 private:
  virtual std::vector<Tensor> run_in_floats(const std::vector<Tensor>& inputs, const TiledObserver& observer) = 0;
  virtual std::vector<Tensor> run_on_emulator(const std::vector<Tensor>& inputs, const Observer& observer) = 0;

  std::vector<Tensor> take_inputs(const NamedTensors& values) const;
  void put_outputs(std::vector<Tensor> tensors, NamedTensors& values) const;

  std::map<std::string, LaneValues> input_divisors_;  ///< for each channel; any input may be missing
};

/// A compiled model in a form that can run in floats, on the emulator, or partly on each.
struct SteppedModel {
  Target target;
  std::vector<std::variant<Graph, std::shared_ptr<CoreStep>>> steps;  ///< a graph runs on the host
};

}  // namespace systola
