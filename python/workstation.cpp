#include "arch/architecture_file.h"
#include "arch/artifact_files.h"
#include "arch/bus.h"
#include "compiler/compile.h"
#include "compiler/import.h"
#include "compiler/option_names.h"
#include "compiler/report/driver_notes.h"
#include "graph/graph.h"
#include "python/compile_job.h"
#include "runtime/batch.h"
#include "runtime/input_files.h"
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
      warnings.push_back(
          fmt::format("values saturated, first in the layer \"{}\". Compile with inputs like these in calibration=",
                      printable(saturation.layer)));
    }
    return warnings;
  }

 private:
  Emulator emulator_;
  std::map<std::string, int64_t> reported_;
};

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

std::map<std::string, Tensor> parse_pinned(const std::map<std::string, std::string>& arrays) {
  std::map<std::string, Tensor> pinned;
  for (const auto& [name, npy] : arrays) pinned[name] = parse_arrays({npy}, {{name}})[0];
  return pinned;
}

/// From the arrays, or else from the paths. Gives the warnings.
std::vector<std::string> calibrate(CompileJob& job, const std::vector<std::string>& arrays,
                                   const std::vector<fs::path>& paths) {
  if (paths.empty()) {
    job.options.calibration = split_runs(parse_arrays(arrays, job.inputs), job.inputs);
    return {};
  }
  const InputFiles files(paths, job.inputs, job.options.image);
  job.options.streamed_calibration = files.runs();
  return files.warnings();
}

std::vector<std::string> input_names(const CompileJob& job) {
  std::vector<std::string> names;
  names.reserve(job.inputs.size());
  for (const TensorType& input : job.inputs) names.push_back(input.name);
  return names;
}

/// Gives the .tmodel and the warnings. It uses up the job's graph.
std::pair<fs::path, std::vector<std::string>> compile_job(CompileJob& job, const fs::path& arch_path,
                                                          const BusRequest& bus, const fs::path& target,
                                                          const fs::path& model_name) {
  const Architecture arch = read_architecture(arch_path);
  job.aim_at(arch_path, arch, bus);
  Compilation compilation = compile(std::move(job.graph), arch, job.options);
  compilation.artifacts.name = unclaimed_artifact_name(model_name, arch_path, target);
  std::ranges::move(driver_notes(compilation.artifacts, job.options.schedule.tune),
                    std::back_inserter(compilation.warnings));
  return {write_artifacts(compilation.artifacts, target, model_name), compilation.warnings};
}

BusRequest make_bus_request(const std::optional<std::string>& board, std::optional<double> clock,
                            std::optional<int> axi_width, std::optional<int> dram_latency) {
  Bus plain;
  plain.axi_width_bits = axi_width.value_or(plain.axi_width_bits);
  plain.dram_latency_cycles = dram_latency.value_or(plain.dram_latency_cycles);
  validate_bus(plain);
  if (clock && !(*clock >= 1 && *clock <= 10000)) refuse("clock is {:g}, but must be from 1 to 10000 MHz", *clock);
  return {board ? &find_board_memory(*board) : nullptr, clock, axi_width, dram_latency};
}

}  // namespace

CompileJob::CompileJob(const fs::path& model, std::vector<std::string> outputs, InputShapes input_shapes,
                       const std::map<std::string, std::string>& pin, const std::string& host_ops,
                       const std::string& tune, const std::string& strategy, const std::string& precision,
                       std::optional<double> max_error, const ImageRequest& image)
    : options{{std::move(input_shapes), std::move(outputs), parse_pinned(pin)}} {
  options.host_ops =
      choose<bool>("host_ops", host_ops, {{"true", true}, {std::string(kHostOpsAtEnds), true}, {"false", false}});
  options.host_ops_only_at_ends = host_ops == kHostOpsAtEnds;
  options.schedule.tune = choose("tune", tune, tune_names());
  options.schedule.strategy = choose("strategy", strategy, strategy_names());
  options.precision = choose("precision", precision, precision_names());
  options.max_error = max_error;
  options.image = image.over({});
  graph = import_model(model, options);
  inputs = types_of(graph, graph.inputs);
}

void CompileJob::aim_at(const fs::path& arch_path, const Architecture& arch, const BusRequest& request) {
  options.schedule.bus = request.for_architecture(architecture_name(arch_path), arch);
  // Nothing is quoted here, so a clock has no use but a board's.
  if (request.clock_mhz && options.schedule.bus.board == nullptr) {
    refuse("clock={:g} needs a board that runs at it; give board=, or leave it out", *request.clock_mhz);
  }
}

void raise_if_interrupted(int64_t /*cycles*/, double /*share*/) {
  const py::gil_scoped_acquire lock;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

std::unique_ptr<PythonDevice> make_simulated_device(const std::string& name, const Artifacts& artifacts) {
  if (name == "emulator") return std::make_unique<EmulatedDevice>();
  return std::make_unique<VerilatedDevice>(artifacts.metadata ? artifacts.metadata->bus : Bus{});
}

void bind_compiler(py::module_& module) {
  using py::arg;
  module.attr("runtime_only") = false;
  py::class_<BusRequest>(module, "BusRequest").def(py::init(&make_bus_request));
  py::class_<CompileJob>(module, "CompileJob")
      .def(py::init<const fs::path&, std::vector<std::string>, InputShapes, const std::map<std::string, std::string>&,
                    const std::string&, const std::string&, const std::string&, const std::string&,
                    std::optional<double>, const ImageRequest&>(),
           arg("model"), arg("outputs"), arg("input_shapes"), arg("pin"), arg("host_ops"), arg("tune"), arg("strategy"),
           arg("precision"), arg("max_error"), arg("image"))
      .def("input_names", input_names)
      .def("calibrate", calibrate)
      .def("compile", compile_job, py::call_guard<py::gil_scoped_release>());
  bind_reports(module);
}

}  // namespace systola
