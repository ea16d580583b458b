#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/evaluate_tiled.h"
#include "compiler/quantize/quantize.h"
#include "compiler/verify/layer_emulator.h"
#include "runtime/session/host_steps.h"

namespace systola {

/// One program, in real numbers and in the machine's.
struct ArrayStep {
  TiledNetwork tiled;
  Quantized quantized;
  /// For each input, what the runtime divides each channel by on top of the quantizer's scale. Any may be missing.
  std::map<std::string, LaneValues> input_divisors;
};

/// A compiled model in a form that can run in floats, on the emulator, or partly on each.
struct SteppedModel {
  Target target;
  Strategy strategy = Strategy::LocalVars;
  std::vector<std::variant<Graph, ArrayStep>> steps;  ///< a graph runs on the host
};

/// A buffer of the tiled network, as the emulator left it.
struct EmulatedTensor {
  int layer = -1;  ///< of the machine network; -1 for an input
  BufferId buffer = 0;
  Table values;
  int64_t saturated = 0;  ///< among the results of the instructions since the tensor before it
};

/// Runs a step in floats, and adds its outputs to the values.
void evaluate_step(const ArrayStep& step, NamedTensors& values, const TiledObserver& observer = {});

/// The same on the step's emulator. The observer sees the inputs, and then each buffer in the order of its Store.
void emulate_step(const ArrayStep& step, LayerEmulator& emulator, NamedTensors& values,
                  const std::function<void(EmulatedTensor)>& observer);

}  // namespace systola
