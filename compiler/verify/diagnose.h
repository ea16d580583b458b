#pragma once

#include <string>
#include <vector>

#include "compiler/options.h"
#include "compiler/verify/compare_layers.h"
#include "compiler/verify/find_fault.h"

namespace systola {

/// For a model whose outputs are past the tolerance: the layer at fault, the cause, the effect and the remedy.
std::string diagnose(const Fault& fault, const std::vector<TensorComparison>& layers, const SteppedModel& model,
                     const CompileOptions& options);

}  // namespace systola
