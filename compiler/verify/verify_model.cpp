#include "compiler/verify/verify_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "compiler/compile.h"
#include "compiler/quantize/lanes.h"
#include "compiler/quantize/relative_error.h"
#include "compiler/verify/array_step.h"
#include "compiler/verify/diagnose.h"
#include "compiler/verify/digit_step.h"
#include "graph/graph_json.h"
#include "graph/interpreter.h"
#include "graph/run_time_sizes.h"
#include "runtime/session.h"
#include "runtime/session/classes.h"
#include "runtime/session/host_steps.h"

namespace systola {
namespace {

/// Gathers the errors of one output.
class OutputErrors {
 public:
  OutputErrors(const Graph& graph, ValueId id) : type_(graph.values[id].type), by_part_(graph, id) {}

  void add(const Tensor& expected, const Tensor& found) {
    by_part_.add(expected, found);
    for (int64_t i = 0, size = std::min(expected.size(), found.size()); i < size; ++i) {
      if (!std::isfinite(expected.at(i)) || std::isnan(found.at(i))) continue;
      largest_difference_ = std::max(largest_difference_, std::abs(found.at(i) - expected.at(i)));
      if (is_floating(type_.element)) whole_.add(expected.at(i), found.at(i));
    }
  }

  OutputComparison result() const {
    std::vector<PartError> parts = by_part_.parts();
    if (parts.size() == 1) parts.clear();
    return {type_.name, std::max(whole_.value(), by_part_.worst().error), largest_difference_, std::move(parts)};
  }

 private:
  TensorType type_;
  TensorError by_part_;
  RelativeError whole_;
  double largest_difference_ = 0;
};

/// The largest error of any output in one run, given gatherers that are still empty.
double error_of_run(std::vector<OutputErrors> outputs, const std::vector<Tensor>& expected,
                    const std::vector<Tensor>& found) {
  double worst = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].add(expected[i], found[i]);
    worst = std::max(worst, outputs[i].result().error);
  }
  return worst;
}

/// Compiles the model, and keeps its steps in `model`.
Compilation compile_in_steps(const Graph& graph, const CompileOptions& options, const Architecture& arch,
                             SteppedModel& model) {
  /// The first two serve a stock or an extended core, and the others the 8-bit core.
  struct Networks {
    TiledNetwork tiled;
    Quantized quantized;
    int8::StageNetwork stages;
    int8::DigitNetwork digits;
  };
  const bool has_digits = model.target.has(Capability::Digits);
  std::vector<Networks> programs;
  Compilation compilation = compile(
      graph, arch, options,
      {.tiled = [&](const TiledNetwork& network) { programs.push_back({has_digits ? TiledNetwork() : network}); },
       .quantized = [&](const Quantized& network) { programs.back().quantized = network; },
       .restarted = [&] { programs.clear(); },
       .digits = [&](const int8::DigitNetwork& network) { programs.back().digits = network; },
       .stages = [&](const int8::StageNetwork& network) { programs.back().stages = network; }});
  size_t next = 0;
  for (const RunStep& step : compilation.artifacts.metadata.value().steps) {
    if (const auto* host = std::get_if<HostStep>(&step)) {
      model.steps.emplace_back(graph_from_json(host->graph_json));
      continue;
    }
    auto& [tiled, quantized, stages, digits] = programs.at(next++);
    const std::shared_ptr<CoreStep> program =
        has_digits ? digit_step(std::move(stages), std::move(digits), model.target)
                   : array_step(std::move(tiled), std::move(quantized), model.target, options.schedule.strategy);
    program->link_inputs(std::get<ProgramStep>(step).inputs);
    model.steps.emplace_back(program);
  }
  return compilation;
}

/// An integer output is the class itself.
int64_t class_of(const Tensor& scores, int64_t classes, int64_t sample) {
  if (!is_floating(scores.element) && classes == 1) return scores.integers[sample];
  const LaneValues row =
      per_lane(classes, [&](size_t k) { return scores.at(sample * classes + static_cast<int64_t>(k)); });
  return top_classes(row, 1)[0];
}

void check_true_classes(const Tensor& truth, const TensorType& scores, int64_t runs) {
  if (has_run_time_size(scores.shape)) {
    refuse("the size of output \"{}\" depends on the data, so it has no classes; leave out the .npy of --labels",
           scores.name);
  }
  const int64_t classes = class_count(scores.shape);
  if (classes == 1 && is_floating(scores.element)) {
    refuse("output \"{}\" has one score for each sample, so no class is the top one; leave out the .npy of --labels",
           scores.name);
  }
  const int64_t samples = runs * element_count(scores.shape) / classes;
  if (truth.size() != samples) {
    refuse("there are {}, but output \"{}\" of shape {} classifies {} in {}; give one class number for each",
           counted(truth.size(), "label"), scores.name, to_string(scores.shape), counted(samples, "sample"),
           counted(runs, "run"));
  }
  for (int64_t i = 0; i < samples; ++i) {
    const double label = truth.at(i);
    if (label >= 0 && label == std::floor(label) && (classes == 1 || label < static_cast<double>(classes))) continue;
    refuse("label {} is {}, which is not a class of output \"{}\"; classes are whole numbers from 0 to {}", i, label,
           scores.name, classes - 1);
  }
}

TopOne count_top_one(const Verification& verification, const Tensor& truth) {
  TopOne counts{.samples = truth.size()};
  for (int64_t sample = 0; sample < counts.samples; ++sample) {
    const auto label = static_cast<int64_t>(truth.at(sample));
    const int64_t in_floats = class_of(verification.float_scores, verification.classes, sample);
    const int64_t when_compiled = class_of(verification.compiled_scores, verification.classes, sample);
    counts.right_in_floats += in_floats == label ? 1 : 0;
    counts.right_when_compiled += when_compiled == label ? 1 : 0;
    counts.agreeing += in_floats == when_compiled ? 1 : 0;
  }
  return counts;
}

}  // namespace

Verification verify_model(const Graph& graph, const Architecture& arch, const CompileOptions& compile_options,
                          const std::vector<Tensor>& inputs, const VerifyOptions& options, Device& device) {
  return verify_stream(graph, arch, compile_options, split_runs(inputs, types_of(graph, graph.inputs)), options,
                       device);
}

Verification verify_stream(const Graph& graph, const Architecture& arch, const CompileOptions& compile_options,
                           const SampleStream& inputs, const VerifyOptions& options, Device& device) {
  const std::vector<TensorType> input_types = types_of(graph, graph.inputs);
  const std::vector<TensorType> output_types = types_of(graph, graph.outputs);
  Verification result{
      .runs = std::ssize(inputs), .classes = class_count(output_types.at(0).shape), .tolerance = options.tolerance};
  if (options.true_classes) check_true_classes(*options.true_classes, output_types[0], result.runs);

  const ScheduleOptions& schedule = compile_options.schedule;
  SteppedModel model{Target(arch, schedule.bus, schedule.tune)};
  Compilation compilation = compile_in_steps(graph, compile_options, arch, model);
  result.warnings = std::move(compilation.warnings);
  Session session(std::move(compilation.artifacts), device);

  std::vector<OutputErrors> blanks;
  blanks.reserve(graph.outputs.size());
  for (const ValueId id : graph.outputs) blanks.emplace_back(graph, id);
  std::vector<OutputErrors> outputs = blanks;
  std::vector<double> run_errors;
  bool has_told_of_sizes = false;
  for (int64_t run = 0; run < result.runs; ++run) {
    const std::vector<Tensor> given = inputs[run];
    std::vector<Tensor> expected = interpret(graph, given);
    std::vector<Tensor> found = session.run(given);
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].add(expected[i], found[i]);
      if (found[i].shape == expected[i].shape || std::exchange(has_told_of_sizes, true)) continue;
      result.warnings.push_back(fmt::format("in run {}, output \"{}\" has the shape {}, and the float model's has {}",
                                            run, printable(output_types[i].name), to_string(found[i].shape),
                                            to_string(expected[i].shape)));
    }
    run_errors.push_back(error_of_run(blanks, expected, found));
    if (has_run_time_size(output_types[0].shape) || !(options.keeps_scores || options.true_classes)) continue;
    append_run(result.float_scores, std::move(expected[0]));
    append_run(result.compiled_scores, std::move(found[0]));
  }
  for (const OutputErrors& output : outputs) result.outputs.push_back(output.result());
  if (options.true_classes) result.top_one = count_top_one(result, *options.true_classes);

  std::vector<int64_t> worst_first(result.runs);
  std::iota(worst_first.begin(), worst_first.end(), 0);
  std::ranges::stable_sort(worst_first, std::greater(), [&](int64_t run) { return run_errors[run]; });
  result.layer_runs = std::min<int64_t>(result.runs, options.layer_runs);
  std::vector<NamedTensors> worst_runs(result.layer_runs);
  for (int64_t i = 0; i < result.layer_runs; ++i) {
    worst_runs[i] = name_tensors(input_types, inputs[worst_first[i]]);
  }
  result.layers = compare_layers(model, worst_runs);

  const auto fails = [&](const OutputComparison& output) { return output.error > options.tolerance; };
  if (std::ranges::none_of(result.outputs, fails)) return result;
  const std::vector<Tensor> expected = interpret(graph, inputs_of(graph, worst_runs.at(0)));
  const Fault fault = find_fault(model, worst_runs[0], [&](const NamedTensors& values) {
    std::vector<Tensor> found;
    found.reserve(output_types.size());
    for (const TensorType& type : output_types) found.push_back(values.at(type.name));
    return error_of_run(blanks, expected, found);
  });
  result.fault = diagnose(fault, result.layers, model, compile_options);
  return result;
}

}  // namespace systola
