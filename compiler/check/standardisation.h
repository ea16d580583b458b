#pragma once

// Many graphs begin by standardising an input, as in (x - mean) / deviation. Without samples, those constants are all
// that tells what the input looks like.

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "arch/target.h"
#include "graph/graph.h"

namespace systola {

/// The float input that the graph's first nodes would turn into the values that `draw` gives. Those nodes are the chain
/// of Reshapes, Transposes and arithmetic with constants that alone reads it, which may be empty.
Tensor undo_standardisation(const Graph& graph, ValueId input, const std::function<float()>& draw);

/// Lets the array's ports hold standardised inputs whose channels are in very different units. Each input in `names`
/// that is both shifted and scaled gets a Mul by a power of two for each channel. The result has those factors for each
/// input of the graph, or none, and the caller must make them part of its port's scales.
std::vector<std::vector<float>> scale_standardised_inputs(Graph& graph, const std::set<std::string>& names,
                                                          const Target& target);

/// The nodes that shift and scale `input`, by the names of their results.
std::vector<std::string> standardising_nodes(const Graph& graph, ValueId input);

}  // namespace systola
