#pragma once

#include <string>
#include <vector>

#include "compiler/quantize/compare_layers.h"

namespace systola {

/// For a model whose outputs are past the tolerance: the first layer at fault, the cause and the remedy.
std::string diagnose(const std::vector<TensorComparison>& layers, double tolerance, const Architecture& arch,
                     bool is_calibrated);

}  // namespace systola
