#pragma once

#include <set>
#include <string>

#include "compiler/compile.h"
#include "compiler/partition/partition.h"

namespace systola {

class DigitCompiler;

/// What the compiler may vary when a model comes out inaccurate.
struct Attempt {
  bool uses_samples = true;     ///< to choose scales from, if there are any
  bool scales_inputs = false;   ///< by the constants that standardise them
  std::set<std::string> moved;  ///< the results of the nodes that go to the host although the array could run them
  /// With Precision::Auto, the relative RMS error that tensors of one digit may cause, by estimate.
  double allowed_error = 0;

  bool operator==(const Attempt&) const = default;
};

/// How many tensors of a model for the 8-bit core have two digits.
struct WidthCounts {
  int activations = 0;
  int wide_activations = 0;
  int weights = 0;
  int wide_weights = 0;
  double squared_error = 0;  ///< that the others leave in the outputs, by estimate
};

struct Build {
  Compilation compilation;
  Partition partition;
  WidthCounts widths;
};

HostOps host_ops_of(const CompileOptions& options);

/// Takes a simplified graph through every stage from `partition` on, without checking its accuracy. Builds for the
/// 8-bit core that are given the same `digits` calibrate only once.
Build build(const Graph& graph, const Architecture& arch, const CompileOptions& options, const Attempt& attempt = {},
            const CompileObserver& observer = {}, DigitCompiler* digits = nullptr);

}  // namespace systola
