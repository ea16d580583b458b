#pragma once

#include <functional>
#include <optional>

#include "compiler/verify/stepped_model.h"

namespace systola {

struct Fault {
  /// Counted as in compare_layers. Nothing if the error is there even when every step runs in floats.
  std::optional<size_t> tensor;
  double error_before = 0;  ///< of the outputs, when only the tensors before it come from the emulator
  double error_after = 0;   ///< when it does too
};

/// Judges tensors by what they do to the outputs, since a later step may magnify a small error or hide a large one.
///
/// The model runs with its first so many tensors from the emulator and the rest in floats. A bisection finds the tensor
/// that takes the error of the outputs, as `measure` gives it, past half of what it is in the end.
Fault find_fault(const SteppedModel& model, const NamedTensors& inputs,
                 const std::function<double(const NamedTensors&)>& measure);

}  // namespace systola
