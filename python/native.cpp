// The module systola._native. The package around it gives it its manners.

#include <variant>

#include "arch/architecture_file.h"
#include "arch/artifact_files.h"
#include "python/bindings.h"
#include "python/pictures.h"
#include "python/pynq_host.h"
#include "runtime/io/npy.h"
#include "runtime/io/picture_input.h"
#include "runtime/selftest/selftest.h"
#include "runtime/session.h"
#include "runtime/session/output_spans.h"
#include "runtime/zynq/linux_host.h"
#include "runtime/zynq/zynq_device.h"
#include "support/error.h"
#include "support/escape.h"

namespace systola {
namespace {

namespace py = pybind11;

using DeviceChoice = std::variant<std::string, PynqHost*>;

template <typename Host>
class BoardDevice final : public PythonDevice {
 public:
  BoardDevice(Host host, Registers& registers, ContiguousMemory& memory, ZynqOptions options)
      : host_(std::move(host)), device_(registers, memory, options) {}

  Device& device() override { return device_; }

 private:
  Host host_;
  ZynqDevice device_;
};

/// A process holds the accelerator once, however many sessions it has. Python's lock guards this.
std::shared_ptr<LinuxHost> shared_linux_host() {
  static std::weak_ptr<LinuxHost> opened;
  std::shared_ptr<LinuxHost> host = opened.lock();
  if (!host) opened = host = std::make_shared<LinuxHost>(open_linux_host());
  return host;
}

std::unique_ptr<PythonDevice> make_device(const DeviceChoice& choice, const Artifacts& artifacts, ZynqOptions options) {
  if (PynqHost* const* pynq = std::get_if<PynqHost*>(&choice)) {
    return std::make_unique<BoardDevice<py::object>>(py::cast(*pynq), **pynq, **pynq, options);
  }
  const auto& name = std::get<std::string>(choice);
  if (name == "board") {
    const std::shared_ptr<LinuxHost> host = shared_linux_host();
    return std::make_unique<BoardDevice<std::shared_ptr<LinuxHost>>>(host, *host->registers, *host->memory, options);
  }
  if (name != "emulator" && name != "rtl") {
    refuse(R"(there is no device "{}". The devices are "emulator", "rtl", "board" and a pynq.Overlay)", name);
  }
  if (options.timeout_seconds) refuse("timeout= is for a board; the {} finds a hang by itself", name);
  return make_simulated_device(name, artifacts);
}

/// Gives the findings and the text.
py::tuple run_selftest(const std::filesystem::path& arch_path, const DeviceChoice& choice,
                       std::optional<double> timeout) {
  const Architecture arch = read_architecture(arch_path);
  const auto test = [&](Registers& registers, ContiguousMemory& memory) {
    const py::gil_scoped_release unlocked;
    return selftest(registers, memory, arch, {timeout});
  };
  SelftestReport report;
  if (PynqHost* const* pynq = std::get_if<PynqHost*>(&choice)) {
    report = test(**pynq, **pynq);
  } else if (std::get<std::string>(choice) == "board") {
    const std::shared_ptr<LinuxHost> host = shared_linux_host();
    report = test(*host->registers, *host->memory);
  } else {
    refuse(R"(selftest checks a board, not "{}". Give a pynq.Overlay or "board")", std::get<std::string>(choice));
  }
  py::list findings;
  for (const PartFinding& finding : report.findings) {
    findings.append(py::make_tuple(finding.part, to_string(finding.verdict), finding.detail));
  }
  return py::make_tuple(findings, report.text());
}

py::list describe(const std::vector<TensorType>& types) {
  py::list list;
  for (const TensorType& type : types) list.append(py::make_tuple(type.name, to_string(type.element), type.shape));
  return list;
}

/// Every run ends within `run` or `finish_frames`, which the package always calls, so no thread can be waiting for
/// Python's lock when a session is destroyed.
class PythonSession {
 public:
  PythonSession(const std::filesystem::path& tmodel, const DeviceChoice& choice, std::optional<double> timeout) {
    Artifacts artifacts = read_artifacts(tmodel);
    if (!artifacts.metadata) {
      refuse(
          "{} has no .tmeta to give its tensors' shapes. Compile the model with Systola, or run it from CSV files "
          "with the systola command",
          escaped(tmodel.string()));
    }
    inputs_ = artifacts.metadata->inputs;
    outputs_ = artifacts.metadata->outputs;
    device_ = make_device(choice, artifacts, {timeout});
    const py::gil_scoped_release unlocked;
    session_ = std::make_unique<Session>(std::move(artifacts), device_->device());
  }

  py::list inputs() const { return describe(inputs_); }
  py::list outputs() const { return describe(outputs_); }

  /// For each output, the .npy of each of its spans.
  std::vector<py::list> run(const std::vector<std::string>& arrays) {
    std::vector<Batch> runs;
    {
      const py::gil_scoped_release unlocked;
      runs = session_->run_each(parse_arrays(arrays, inputs_), Form::Tensors);
    }
    const std::vector<OutputSpan> spans = output_spans(session_->artifacts(), Form::Tensors, std::ssize(runs));
    const auto tensors = std::get<std::vector<Tensor>>(join_runs(std::move(runs), spans));
    std::vector<py::list> results(outputs_.size());
    for (size_t i = 0; i < spans.size(); ++i) {
      results[spans[i].output].append(to_python(encode_npy(tensors[i])));
    }
    return results;
  }

  /// For the frames from now on. Gives the channels of the model's input.
  int expect_frames(const ImageRequest& request, const FindingOptions& options) {
    const py::gil_scoped_release unlocked;
    const Metadata& metadata = *session_->artifacts().metadata;
    const ImageOptions image = request.over(metadata.image);
    session_->set_image_options(image);
    if (image.detector == Detector::None && (options.score || options.iou)) refuse("score and iou need detect=");
    reader_.emplace(metadata, image, options);
    return PictureInput(inputs_[0], image).channels();
  }

  std::optional<Shot> push_frame(const py::buffer& frame, bool bgr) {
    const py::buffer_info array = frame.request();
    const FrameView view = view_of(array, bgr);
    const py::gil_scoped_release unlocked;
    return shot_of(session_->push_frame(view));
  }

  std::optional<Shot> finish_frames() {
    const py::gil_scoped_release unlocked;
    return shot_of(session_->finish_frames());
  }

  std::vector<std::string> take_warnings() {
    std::vector<std::string> warnings = session_->warnings();
    for (std::string& warning : device_->take_warnings()) warnings.push_back(std::move(warning));
    return warnings;
  }

  py::dict step_times() const {
    py::dict times;
    for (const StepTime& step : session_->step_times()) times[step.name.c_str()] = step.seconds;
    return times;
  }

  std::optional<int64_t> cycles() const { return device_->cycles(); }

 private:
  std::optional<Shot> shot_of(std::optional<FrameOutputs> outputs) const {
    if (!outputs) return std::nullopt;
    Findings findings = reader_.value().read(*outputs);
    return Shot{*reader_, std::move(*outputs), std::move(findings)};
  }

  std::optional<OutputReader> reader_;
  std::vector<TensorType> inputs_;
  std::vector<TensorType> outputs_;
  std::unique_ptr<PythonDevice> device_;
  std::unique_ptr<Session> session_;
};

}  // namespace

std::vector<Tensor> parse_arrays(const std::vector<std::string>& arrays, const std::vector<TensorType>& types) {
  std::vector<Tensor> tensors;
  tensors.reserve(arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    const std::span bytes(reinterpret_cast<const uint8_t*>(arrays[i].data()), arrays[i].size());
    tensors.push_back(parse_npy(bytes, fmt::format("the array for \"{}\"", types.at(i).name)));
  }
  return tensors;
}

PYBIND11_MODULE(_native, module) {
  module.attr("__version__") = SYSTOLA_VERSION;
  module.attr("clock_record_offset") = SYSTOLA_CLOCK_RECORD_OFFSET;
  for (const py::object& error : {py::object(py::register_exception<UserError>(module, "Error")),
                                  py::object(py::register_exception<InternalError>(module, "InternalError"))}) {
    error.attr("__module__") = "systola";
  }

  py::class_<PynqHost>(module, "PynqHost")
      .def(py::init<py::object, py::object, py::object>())
      .def("check_mapped", &PynqHost::check_mapped);
  bind_pictures(module);
  module.def("selftest", run_selftest);
  py::class_<PythonSession>(module, "Session")
      .def(py::init<const std::filesystem::path&, const DeviceChoice&, std::optional<double>>())
      .def("inputs", &PythonSession::inputs)
      .def("outputs", &PythonSession::outputs)
      .def("run", &PythonSession::run)
      .def("expect_frames", &PythonSession::expect_frames)
      .def("push_frame", &PythonSession::push_frame)
      .def("finish_frames", &PythonSession::finish_frames)
      .def("take_warnings", &PythonSession::take_warnings)
      .def("step_times", &PythonSession::step_times)
      .def("cycles", &PythonSession::cycles);
  bind_compiler(module);
}

}  // namespace systola
