#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "arch/target.h"
#include "compiler/build.h"
#include "compiler/int8/quantize/quantize.h"
#include "compiler/quantize/ranges/bounds.h"
#include "graph/graph.h"
#include "runtime/sample_stream.h"

namespace systola {

/// One program of a model for the 8-bit core.
struct DigitJob {
  std::string key;  ///< the same whenever the graph is
  const Graph& graph;
  const Target& target;
  std::function<SampleStream()> samples;
  std::vector<Bounds> bounds;
  /// Tensors are widened until no more than this is left of the outputs' relative squared error, by estimate.
  double allowed_error = 0;
};

/// Compiles the programs of one model for the 8-bit core. It keeps what their samples showed, so that it can soon
/// compile them again with other widths.
class DigitCompiler {
 public:
  /// `model` is as it was imported, with any rounding of its own. The options must outlive the compiler.
  DigitCompiler(const Graph& model, const CompileOptions& options);

  /// Adds the program's tensors to `counts`.
  Artifacts compile(const DigitJob& job, const CompileObserver& observer, WidthCounts& counts);

 private:
  struct Calibrated {
    int8::Quantizer quantizer;
    std::vector<int8::Widening> widenings;
    Graph graph;  ///< as it was lowered
  };

  bool chooses_widths() const;
  const Calibrated& calibrated(const DigitJob& job, const CompileObserver& observer);

  const CompileOptions& options_;
  std::vector<int8::ByteGrid> grids_;
  std::map<std::string, Calibrated> programs_;
};

/// Inputs to choose scales from when the user gives none. With `must_run`, only those that the graph accepts.
SampleStream stand_in_samples(const Graph& graph, bool must_run);

}  // namespace systola
