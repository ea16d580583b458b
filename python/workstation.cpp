#include "arch/architecture_file.h"
#include "arch/artifact_files.h"
#include "arch/bus.h"
#include "compiler/compile.h"
#include "compiler/import.h"
#include "compiler/option_names.h"
#include "compiler/report/driver_notes.h"
#include "graph/graph.h"
#include "python/bindings.h"
#include "runtime/batch.h"
#include "sim/emulator.h"
#include "sim/rtl_device.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

namespace fs = std::filesystem;
namespace py = pybind11;

class EmulatedDevice final : public PythonDevice {
 public:
  Device& device() override { return emulator_; }

  std::vector<std::string> take_warnings() override {
    std::vector<std::string> warnings;
    for (const Saturation& saturation : emulator_.saturations()) {
      const int64_t values = saturation.values - std::exchange(reported_[saturation.layer], saturation.values);
      if (values <= 0 || !warnings.empty()) continue;
      warnings.push_back(fmt::format("values saturated, first in the layer \"{}\". Compile with calibration=",
                                     printable(saturation.layer)));
    }
    return warnings;
  }

 private:
  Emulator emulator_;
  std::map<std::string, int64_t> reported_;
};

void raise_if_interrupted(int64_t /*cycles*/, double /*share*/) {
  const py::gil_scoped_acquire lock;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

class VerilatedDevice final : public PythonDevice {
 public:
  explicit VerilatedDevice(const Bus& bus) : rtl_({.testbench = {.bus = bus}, .progress = raise_if_interrupted}) {}

  Device& device() override { return rtl_; }

  std::optional<int64_t> cycles() const override {
    return rtl_.run_cycles().empty() ? std::nullopt : std::optional(rtl_.run_cycles().back());
  }

 private:
  RtlDevice rtl_;
};

template <typename T>
T choose(const char* option, const std::string& word, const std::vector<std::pair<std::string, T>>& choices) {
  std::vector<std::string> words;
  for (const auto& [name, value] : choices) {
    if (name == word) return value;
    words.push_back(name);
  }
  refuse("{} is \"{}\", but must be one of {}", option, printable(word), join(words, ", "));
}

std::map<std::string, Tensor> parse_pinned(const std::map<std::string, std::string>& arrays) {
  std::map<std::string, Tensor> pinned;
  for (const auto& [name, npy] : arrays) pinned[name] = parse_arrays({npy}, {{name}})[0];
  return pinned;
}

/// A compile in three calls, since Python must know the inputs' names to put the calibration samples in order.
class CompileJob {
 public:
  CompileJob(const fs::path& model, fs::path arch_path, std::vector<std::string> outputs, InputShapes input_shapes,
             const std::map<std::string, std::string>& pin)
      : arch_path_(std::move(arch_path)),
        arch_(read_architecture(arch_path_)),
        options_{{std::move(input_shapes), std::move(outputs), parse_pinned(pin)}},
        graph_(import_model(model, options_)),
        inputs_(types_of(graph_, graph_.inputs)) {}

  std::vector<std::string> input_names() const {
    std::vector<std::string> names;
    names.reserve(inputs_.size());
    for (const TensorType& input : inputs_) names.push_back(input.name);
    return names;
  }

  void calibrate(const std::vector<std::string>& samples) {
    options_.calibration = split_runs(parse_arrays(samples, inputs_), inputs_);
  }

  std::pair<fs::path, std::vector<std::string>> run(const fs::path& target, const fs::path& model_name,
                                                    const std::string& host_ops, const std::string& tune,
                                                    const std::string& strategy, std::optional<int> axi_width,
                                                    std::optional<int> dram_latency,
                                                    const std::optional<std::string>& board,
                                                    std::optional<double> clock) {
    const BusRequest request{board ? &find_board_memory(*board) : nullptr, clock, axi_width, dram_latency};
    const Bus bus = request.for_architecture(architecture_name(arch_path_), arch_);
    // Nothing is quoted here, so a clock has no use but a board's.
    if (clock && bus.board == nullptr)
      refuse("clock={:g} needs a board that runs at it; give board=, or leave it out", *clock);
    options_.host_ops =
        choose<bool>("host_ops", host_ops, {{"true", true}, {std::string(kHostOpsAtEnds), true}, {"false", false}});
    options_.host_ops_only_at_ends = host_ops == kHostOpsAtEnds;
    options_.schedule = {bus, choose("tune", tune, tune_names()), choose("strategy", strategy, strategy_names())};
    validate_bus(options_.schedule.bus);
    Compilation compilation = compile(std::move(graph_), arch_, options_);
    compilation.artifacts.name = unclaimed_artifact_name(model_name, arch_path_, target);
    std::ranges::move(driver_notes(compilation.artifacts, options_.schedule.tune),
                      std::back_inserter(compilation.warnings));
    return {write_artifacts(compilation.artifacts, target, model_name), compilation.warnings};
  }

 private:
  fs::path arch_path_;
  Architecture arch_;
  CompileOptions options_;
  Graph graph_;
  std::vector<TensorType> inputs_;
};

}  // namespace

std::unique_ptr<PythonDevice> make_simulated_device(const std::string& name, const Artifacts& artifacts) {
  if (name == "emulator") return std::make_unique<EmulatedDevice>();
  return std::make_unique<VerilatedDevice>(artifacts.metadata ? artifacts.metadata->bus : Bus{});
}

void bind_compiler(py::module_& module) {
  using py::arg;
  module.attr("runtime_only") = false;
  py::class_<CompileJob>(module, "CompileJob")
      .def(py::init<const fs::path&, fs::path, std::vector<std::string>, InputShapes,
                    const std::map<std::string, std::string>&>(),
           arg("model"), arg("arch"), arg("outputs"), arg("input_shapes"), arg("pin"))
      .def("input_names", &CompileJob::input_names)
      .def("calibrate", &CompileJob::calibrate)
      .def("compile", &CompileJob::run, arg("target"), arg("model_name"), arg("host_ops"), arg("tune"), arg("strategy"),
           arg("axi_width"), arg("dram_latency"), arg("board"), arg("clock"), py::call_guard<py::gil_scoped_release>());
}

}  // namespace systola
