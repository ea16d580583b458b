#pragma once

#include <set>
#include <string>

#include "graph/graph.h"

namespace systola {

/// The results of the model's Quantize nodes that come before a coarse step between its layers, such as a 2-bit
/// quantizer or a sign. Their rounding is fine, but it decides on which side of that step a value falls.
/// `simplified` is the model without its fine quantizers, and tells which steps are coarse.
std::set<std::string> quantizers_before_steps(const Graph& model, const Graph& simplified);

}  // namespace systola
