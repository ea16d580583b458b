#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "arch/architecture.h"
#include "arch/image_options.h"
#include "graph/tensor.h"
#include "runtime/sample_stream.h"

namespace systola {

/// What stays in local memory. Tensil's names.
enum class Strategy : uint8_t {
  LocalIsolated,       ///< nothing: every layer reads and writes DRAM
  LocalVars,           ///< activations, where they fit
  LocalConsts,         ///< the constants, which the driver puts there once
  LocalVarsAndConsts,  ///< both
};

/// Sizes for the leading axes of inputs, by name; the empty name is the default. An absent size keeps the model's.
using InputShapes = std::map<std::string, std::vector<std::optional<int64_t>>>;

struct ImportOptions {
  InputShapes input_shapes;
  std::vector<std::string> outputs;  ///< empty for the graph's own
  /// Inputs that become constants, by name.
  std::map<std::string, Tensor> pinned_inputs;
};

struct ScheduleOptions {
  Bus bus;
  Tune tune = Tune::Systola;
  Strategy strategy = Strategy::LocalVars;
};

/// How many bits the tensors of an 8-bit core get.
enum class Precision : uint8_t { Auto, Bits8, Bits16 };

struct CompileOptions {
  ImportOptions import;
  ScheduleOptions schedule;
  bool host_ops = true;
  /// Samples to choose scales from; each has one tensor for each input of the model.
  std::vector<std::vector<Tensor>> calibration;
  /// With `host_ops`: no host step between two products, and no product on the host.
  bool host_ops_only_at_ends = false;
  Precision precision = Precision::Auto;
  /// The relative RMS error on the samples that the compiler tries to stay under. Without one it is 0.05.
  std::optional<double> max_error;
  /// Takes the place of `calibration` for samples that are too many to hold.
  SampleStream streamed_calibration;
  /// Kept in the metadata, for those who run the model on pictures.
  ImageOptions image;

  /// The calibration samples, whichever way they were given. The options must outlive the stream.
  SampleStream samples() const {
    if (calibration.empty()) return streamed_calibration;
    return {calibration.size(), [this](size_t index) { return calibration[index]; }};
  }
};

}  // namespace systola
