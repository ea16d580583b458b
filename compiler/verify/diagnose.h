#pragma once

#include <string>
#include <vector>

#include "arch/target.h"
#include "compiler/verify/compare_layers.h"

namespace systola {

/// For a model whose outputs are past the tolerance: the first layer at fault, the cause and the remedy.
std::string diagnose(const std::vector<TensorComparison>& layers, double tolerance, const Target& target,
                     bool is_calibrated);

}  // namespace systola
