#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "arch/architecture.h"
#include "arch/image_options.h"
#include "graph/tensor_type.h"

namespace systola {

/// A float tensor that the program reads from DRAM0 or leaves there, in Tensil's layout: the other axes, in order,
/// count pixels; channel c of a pixel is in lane c % N of vector base + pixel * ceil(C / N) + c / N.
struct Port {
  std::string name;
  Shape shape;           ///< a scalar counts as one pixel of one channel
  int channel_axis = 0;  ///< 1 for NCHW, the last for NHWC and for matrices
  int64_t base = 0;
  /// The real value is the stored one times its channel's scale. Empty when all are 1.
  std::vector<float> scales;
  /// On the 8-bit core, the bytes of each element, and otherwise 0. Digit d of channel c of a pixel is then in lane
  /// c % N of vector base + (c / N * digits + d) * pixels + pixel, and the stored value is high + low / 256, less the
  /// block's zero point. Unused lanes store zero in that sense.
  int digits = 0;
  std::vector<int> zero_points;  ///< with digits, one for each block of N channels

  bool operator==(const Port&) const = default;
};

/// Operators that the runtime evaluates. Steps hand tensors to each other by name.
struct HostStep {
  std::string graph_json;  ///< see graph/graph_json.h
  std::string operators;   ///< such as "Softmax, Mul"
  int64_t macs = 0;
  double estimated_seconds = 0;  ///< on the board's processor, with the packing of the tensors around it

  bool operator==(const HostStep&) const = default;
};

/// One run of a program. The ports of all such steps, in order, are the .tmodel's entries.
struct ProgramStep {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// Its share of the .tprog. A model's only program is all of it, whatever these say.
  int64_t first_instruction = 0;
  int64_t instructions = 0;

  bool operator==(const ProgramStep&) const = default;
};

using RunStep = std::variant<HostStep, ProgramStep>;

struct LayerInfo {
  std::string name;
  std::string operators;  ///< what was fused into it, such as "Conv+Add+Relu"
  int64_t macs = 0;
  int64_t estimated_cycles = 0;
  int64_t local_vectors = 0;  ///< local memory that holds activations while it runs
  int64_t dram0_vectors = 0;  ///< the same for DRAM0
  std::string kind;           ///< such as "depthwise 3x3"; empty in a file of an earlier release

  bool operator==(const LayerInfo&) const = default;
};

/// The next `count` instructions belong to one layer. Layers overlap, so each has many such ranges.
struct LayerRange {
  int32_t layer = 0;
  int32_t count = 0;

  bool operator==(const LayerRange&) const = default;
};

/// The contents of a .tmeta: what Tensil's drivers would reject in a .tmodel.
struct Metadata {
  std::vector<TensorType> inputs;  ///< the model's own
  std::vector<TensorType> outputs;
  std::vector<RunStep> steps;
  std::vector<LayerInfo> layers;
  std::vector<LayerRange> ranges;
  Bus bus;  ///< that the program was scheduled for
  int64_t macs = 0;
  int64_t estimated_cycles = 0;
  int64_t dram0_vectors = 0;  ///< the program touches no address from here on
  int64_t dram1_vectors = 0;
  ImageOptions image;                    ///< as they were given to the compiler
  std::vector<std::string> class_names;  ///< if the model lists them

  bool operator==(const Metadata&) const = default;

  int program_count() const {
    int count = 0;
    for (const RunStep& step : steps) count += std::holds_alternative<ProgramStep>(step) ? 1 : 0;
    return count;
  }

  /// The multiply-accumulates that are left to the host. `macs` counts the array's.
  int64_t host_macs() const {
    int64_t count = 0;
    for (const RunStep& step : steps) {
      if (const auto* host = std::get_if<HostStep>(&step)) count += host->macs;
    }
    return count;
  }
};

}  // namespace systola
