#pragma once

#include <string>
#include <vector>

#include "arch/target.h"
#include "compiler/quantize/quantize.h"
#include "compiler/quantize/ranges/observations.h"

namespace systola {

/// How one tensor in the machine's arithmetic compares with the same in floats.
struct TensorComparison {
  BufferId buffer = 0;
  std::string layer;  ///< that stores it; an input's own name
  std::string operators;
  double error = 0;  ///< relative RMS, with all that earlier layers passed on
  double peak = 0;   ///< the largest magnitude in floats
  double limit = 0;  ///< the largest that the scale of any channel holds
  int64_t values = 0;
  int64_t saturated = 0;   ///< values beyond the range of their scale, or that the emulator saw saturate
  double weight_loss = 0;  ///< the layer's, as in Quantized
};

/// Runs `tiled` in floats and `quantized` on the emulator, on every sample. The result has the inputs, then each buffer
/// of `tiled` in the order of its Store.
std::vector<TensorComparison> compare_layers(const TiledNetwork& tiled, const Quantized& quantized,
                                             const Target& target, const PortSamples& samples,
                                             Strategy strategy = Strategy::LocalVars);

}  // namespace systola
