#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "runtime/sample_stream.h"

namespace systola {

/// Quantizers that have bits enough for `simplify` to drop their rounding, but whose values span only a few steps.
struct CoarseSteps {
  std::set<std::string> quantizers;  ///< by the names of their results
  double error = 0;                  ///< of the outputs, where their rounding is dropped
  Graph graph;                       ///< the model, simplified with their rounding kept
};

/// Finds them by running the model, where they change its answers. `graph` is `model` simplified. Without samples it
/// makes some up, and trusts those only if they suit the quantizers at the model's inputs.
std::optional<CoarseSteps> find_coarse_steps(const Graph& model, const Graph& graph, const SampleStream& samples);

}  // namespace systola
