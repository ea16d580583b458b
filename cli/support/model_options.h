#pragma once

// What the commands that compile an ONNX model share.

#include <filesystem>
#include <vector>

#include "cli/support/options.h"
#include "cli/support/shared_options.h"
#include "compiler/options.h"
#include "graph/graph.h"
#include "runtime/image.h"

namespace systola {

/// An imported model, ready for compile(graph, arch, options).
struct LoadedModel {
  Graph graph;
  std::vector<TensorType> inputs;  ///< for InputFiles
  CompileOptions options;          ///< with the calibration samples
};

struct ModelOptions {
  /// -m, --output, --input-shapes, --calibration, --host-ops, --precision, --max-error, --tune, --strategy, the bus and
  /// the image options. With `has_short_shapes`, --input-shapes is also -i.
  void declare(Options& options, bool has_short_shapes);

  /// For a command that takes several of those two.
  void declare_all_but_model_and_board(Options& options, bool has_short_shapes);

  /// Imports the model and opens the calibration samples.
  LoadedModel load(const Bus& chosen_bus) const;

  std::filesystem::path model;
  std::vector<std::filesystem::path> calibration;
  CompileOptions compile;
  BusOptions bus;
  ImageRequest image;

 private:
  Graph import() const;

  bool has_short_shapes_ = true;
};

}  // namespace systola
