#pragma once

#include <string>
#include <vector>

#include "compiler/verify/stepped_model.h"

namespace systola {

/// How one tensor in the machine's arithmetic compares with the same in floats.
struct TensorComparison {
  size_t step = 0;
  std::string layer;  ///< that stores it; an input's own name
  std::string operators;
  double error = 0;  ///< relative RMS, with all that earlier layers and steps passed on
  double peak = 0;   ///< the largest magnitude in floats
  double limit = 0;  ///< the largest that the scale of any channel holds
  int64_t values = 0;
  int64_t saturated = 0;     ///< values beyond the range of their scale, or that the emulator saw saturate
  double weight_loss = 0;    ///< the layer's, as in Quantized; unknown on the 8-bit core
  double clipping_loss = 0;  ///< the error that the values beyond their range would make by themselves
  int bits = 0;              ///< on the 8-bit core, 8 or 16
};

/// Runs the model in floats and on the emulator, from the inputs of each run. For each program in turn, the result has
/// the inputs, and then each buffer of its network in the order in which they are stored.
std::vector<TensorComparison> compare_layers(const SteppedModel& model, const std::vector<NamedTensors>& runs);

}  // namespace systola
