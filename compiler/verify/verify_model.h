#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/check/tensor_error.h"
#include "compiler/options.h"
#include "compiler/verify/compare_layers.h"
#include "graph/graph.h"
#include "runtime/device.h"

namespace systola {

struct VerifyOptions {
  double tolerance = 0.02;             ///< for each output's error
  int layer_runs = 8;                  ///< the layers are compared on this many runs: those with the worst outputs
  std::optional<Tensor> true_classes;  ///< one whole number for each sample that the first output classifies
  bool keeps_scores = true;            ///< the first output of every run; it is always kept with true classes
};

struct OutputComparison {
  std::string name;
  /// Over all runs: the relative RMS error, or what TensorError finds in any part if that is more.
  double error = 0;
  double largest_difference = 0;
  std::vector<PartError> parts;  ///< empty unless it joins tensors of very different sizes
};

/// Counts of the samples that the first output classifies.
struct TopOne {
  int64_t samples = 0;
  int64_t right_in_floats = 0;
  int64_t right_when_compiled = 0;
  int64_t agreeing = 0;
};

struct Verification {
  std::vector<std::string> warnings;  ///< the compiler's
  int64_t runs = 0;
  int64_t layer_runs = 0;
  std::vector<TensorComparison> layers;
  std::vector<OutputComparison> outputs;
  Tensor float_scores;  ///< the first output of every run
  Tensor compiled_scores;
  int64_t classes = 0;
  std::optional<TopOne> top_one;  ///< with true classes
  double tolerance = 0;
  std::string fault;  ///< the first layer at fault and the remedy; empty if every output is within the tolerance
};

/// Compiles a model and runs it on the device, beside the float model. `inputs` hold the runs along their first axes.
Verification verify_model(const Graph& graph, const Architecture& arch, const CompileOptions& compile_options,
                          const std::vector<Tensor>& inputs, const VerifyOptions& options, Device& device);

/// The same for runs that are read one at a time.
Verification verify_stream(const Graph& graph, const Architecture& arch, const CompileOptions& compile_options,
                           const SampleStream& inputs, const VerifyOptions& options, Device& device);

/// A table of the layers, one of the outputs, any accuracies, and the verdict.
std::string print_verification(const Verification& verification);

}  // namespace systola
