// verify, profile and explore. Each gives a dict of figures and of texts.

#include <utility>

#include "arch/architecture_file.h"
#include "arch/artifact_files.h"
#include "compiler/precision.h"
#include "compiler/report/profile_model.h"
#include "compiler/verify/verify_model.h"
#include "explore/explore.h"
#include "explore/report.h"
#include "python/compile_job.h"
#include "runtime/batch.h"
#include "runtime/session/classes.h"
#include "runtime/session/labels.h"
#include "sim/emulator.h"
#include "sim/profile/html_report.h"
#include "sim/profile/losses.h"
#include "sim/profile/perfetto.h"
#include "sim/profile/tables.h"
#include "support/text_table.h"

namespace systola {
namespace {

namespace fs = std::filesystem;
namespace py = pybind11;
using py::arg;

RtlDeviceOptions interruptible(const Bus& bus) { return {.testbench = {.bus = bus}, .progress = raise_if_interrupted}; }

template <typename Work>
auto unlocked(Work work) {
  const py::gil_scoped_release release;
  return work();
}

py::dict describe(const Verification& result, const std::string& note) {
  py::dict errors;
  for (const OutputComparison& output : result.outputs) errors[py::str(output.name)] = output.error;
  py::list layers;
  for (const TensorComparison& layer : result.layers) {
    layers.append(py::dict(arg("name") = layer.layer, arg("operators") = layer.operators, arg("error") = layer.error,
                           arg("values") = layer.values, arg("saturated") = layer.saturated));
  }
  py::object top_one = py::none();
  if (const std::optional<TopOne>& counts = result.top_one) {
    top_one = py::dict(arg("samples") = counts->samples, arg("right_in_floats") = counts->right_in_floats,
                       arg("right_when_compiled") = counts->right_when_compiled, arg("agreeing") = counts->agreeing);
  }
  return py::dict(arg("errors") = errors, arg("layers") = layers, arg("top_one") = top_one,
                  arg("tolerance") = result.tolerance, arg("fault") = result.fault,
                  arg("text") = note + print_verification(result), arg("warnings") = result.warnings);
}

/// The inputs are `arrays`, or else `paths`. The true classes are `labels`, or else those of `labels_path`, or else
/// those that the subfolders give.
py::dict verify(CompileJob& job, const fs::path& arch_path, const BusRequest& bus,
                const std::vector<std::string>& arrays, const std::vector<fs::path>& paths,
                const std::optional<std::string>& labels, const std::optional<fs::path>& labels_path,
                std::vector<std::string> class_names, std::optional<double> tolerance, int layer_runs) {
  const Architecture arch = read_architecture(arch_path);
  job.aim_at(arch_path, arch, bus);
  VerifyOptions options{tolerance.value_or(max_error_of(job.options, Target(arch))), layer_runs, {}, false};
  if (labels) options.true_classes = parse_arrays({*labels}, {{"labels"}})[0];
  if (labels_path) options.true_classes = read_true_classes(*labels_path);

  SampleStream inputs;
  std::vector<std::string> warnings;
  std::string note;
  if (paths.empty()) {
    inputs = split_runs(parse_arrays(arrays, job.inputs), job.inputs);
  } else {
    const InputFiles files(paths, job.inputs, job.options.image);
    inputs = files.runs();
    warnings = files.warnings();
    const TensorType& scores = job.graph.values[job.graph.outputs.at(0)].type;
    if (class_names.empty()) class_names = names_for(scores, job.graph.class_names);
    FolderLabels found = options.true_classes ? FolderLabels() : label_by_folders(files, scores, class_names);
    if (!found.classes && !found.note.empty()) warnings.push_back(found.note);
    if (found.classes) note = found.note + "\n";
    if (found.classes) options.true_classes = std::move(found.classes);
  }
  Emulator emulator;
  Verification result =
      unlocked([&] { return verify_stream(job.graph, arch, job.options, inputs, options, emulator); });
  result.warnings.insert(result.warnings.begin(), warnings.begin(), warnings.end());
  return describe(result, note);
}

py::dict profile(const fs::path& tmodel, const BusRequest& request, bool is_estimate) {
  const Artifacts artifacts = read_artifacts(tmodel);
  const Bus bus = request.over(artifacts.metadata ? artifacts.metadata->bus : Bus(), artifacts.arch);
  const Profile found = unlocked([&] { return profile_model(artifacts, interruptible(bus), is_estimate); });
  const double clock_mhz = request.quoted_clock_mhz(bus);
  std::string text = print_table(layer_table(found), 2) + "\n";
  if (found.layers.size() > 1)
    text += print_table(loss_table(found), 3) + "\n" + print_table(kind_table(found), 2) + "\n";
  text += print_run_summary(found.summary, clock_mhz);
  return py::dict(arg("json") = profile_json(found), arg("clock") = clock_mhz, arg("text") = text,
                  arg("html") = html_report(found, artifacts, clock_mhz), arg("trace") = perfetto_trace(found));
}

py::dict describe(const Design& design, const std::vector<std::string>& models) {
  py::dict cycles;
  for (size_t i = 0; i < design.times.size(); ++i) cycles[py::str(models[i])] = design.times[i].cycles;
  const Resources& used = design.resources;
  return py::dict(arg("tarch") = print_architecture(design.arch), arg("clock") = design.clock_mhz,
                  arg("cycles") = cycles, arg("seconds") = design.seconds(), arg("luts") = used.luts,
                  arg("dsps") = used.dsps, arg("block_rams") = used.block_rams, arg("ultra_rams") = used.ultra_rams);
}

py::dict describe(const Exploration& found, const fs::path& tarch) {
  py::list trade_off;
  for (const Design& design : found.trade_off) trade_off.append(describe(design, found.models));
  const bool has_preset = found.best_preset && found.best_preset->design;
  return py::dict(
      arg("board") = std::string(found.board->name), arg("path") = tarch,
      arg("winner") = describe(found.winner, found.models), arg("trade_off") = trade_off,
      arg("preset") = has_preset ? std::optional(found.best_preset->name) : std::nullopt,
      arg("gain") =
          has_preset ? std::optional(found.best_preset->design->seconds() / found.winner.seconds()) : std::nullopt,
      arg("text") = print_trade_off(found.trade_off, found.winner, *found.board) + "\n" + print_verdict(found),
      arg("warnings") = found.warnings);
}

/// Gives a dict for each board, and the plot.
py::tuple explore_boards(const std::vector<std::pair<std::string, CompileJob*>>& jobs,
                         const std::vector<std::string>& boards, const fs::path& target,
                         const std::optional<fs::path>& base, std::vector<std::string> kinds, bool is_estimate,
                         const BusRequest& bus) {
  std::vector<Workload> workloads;
  workloads.reserve(jobs.size());
  for (const auto& [name, job] : jobs) workloads.push_back({name, job->graph, job->options});
  ExploreOptions options{.bus = bus, .kinds = std::move(kinds), .is_estimate = is_estimate};
  options.device_options = interruptible;
  if (base) options.base = {architecture_name(*base), read_architecture(*base)};
  for (const std::string& name : boards) find_board(name);

  std::vector<Exploration> found;
  found.reserve(boards.size());
  for (const std::string& name : boards) {
    found.push_back(unlocked([&] { return explore(workloads, find_board(name), options); }));
  }
  const std::vector<fs::path> paths = write_explorations(found, target);
  py::list described;
  for (size_t i = 0; i < found.size(); ++i) described.append(describe(found[i], paths[i]));
  return py::make_tuple(described, plot_trade_offs(found));
}

}  // namespace

void bind_reports(py::module_& module) {
  module.def("verify", verify);
  module.def("profile", profile);
  module.def("explore", explore_boards);
}

}  // namespace systola
