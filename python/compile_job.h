#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "arch/bus.h"
#include "compiler/options.h"
#include "graph/graph.h"
#include "python/bindings.h"
#include "runtime/image.h"

namespace systola {

/// An imported model and its options. Python must know the inputs' names to put samples in order, so those come later.
struct CompileJob {
  CompileJob(const std::filesystem::path& model, std::vector<std::string> outputs, InputShapes input_shapes,
             const std::map<std::string, std::string>& pin, const std::string& host_ops, const std::string& tune,
             const std::string& strategy, const std::string& precision, std::optional<double> max_error,
             const ImageRequest& image);

  /// Chooses the bus, as `systola compile` does.
  void aim_at(const std::filesystem::path& arch_path, const Architecture& arch, const BusRequest& request);

  CompileOptions options;
  Graph graph;
  std::vector<TensorType> inputs;
};

/// Lets Ctrl-C end a run on the RTL. It suits RtlDeviceOptions::progress.
void raise_if_interrupted(int64_t cycles, double share);

/// verify, profile and explore.
void bind_reports(pybind11::module_& module);

}  // namespace systola
