#include "compiler/verify/verify_model.h"

#include <limits>
#include <numeric>

#include "compiler/compile.h"
#include "compiler/verify/diagnose.h"
#include "graph/graph_json.h"
#include "graph/interpreter.h"
#include "runtime/session.h"
#include "runtime/session/classes.h"
#include "runtime/session/host_steps.h"

namespace systola {
namespace {

/// Compares `count` values from `first` on.
OutputComparison compare_values(const Tensor& expected, const Tensor& found, int64_t first, int64_t count) {
  OutputComparison result;
  double errors = 0;
  double squares = 0;
  for (int64_t i = first; i < first + count; ++i) {
    const double difference = found.at(i) == expected.at(i) ? 0 : std::abs(found.at(i) - expected.at(i));
    result.largest_difference = std::max(result.largest_difference, difference);
    errors += is_floating(expected.element) ? difference * difference : std::min(difference, 1.0);
    if (std::isfinite(expected.at(i))) squares += expected.at(i) * expected.at(i);
  }
  const auto total = static_cast<double>(std::max<int64_t>(count, 1));
  result.error = is_floating(expected.element) ? std::sqrt(errors / (squares > 0 ? squares : total)) : errors / total;
  if (std::isnan(result.error)) result.error = std::numeric_limits<double>::infinity();
  return result;
}

/// The indices of the runs, the one with the worst output first.
std::vector<int64_t> worst_first(const std::vector<Tensor>& expected, const std::vector<Tensor>& found, int64_t runs) {
  std::vector<double> errors(runs);
  for (size_t i = 0; i < expected.size(); ++i) {
    const int64_t size = expected[i].size() / runs;
    for (int64_t run = 0; run < runs; ++run) {
      errors[run] = std::max(errors[run], compare_values(expected[i], found[i], run * size, size).error);
    }
  }
  std::vector<int64_t> order(runs);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t run) { return errors[run]; });
  return order;
}

/// What the program's ports receive in one run, before it is rounded. Empty if the host does everything.
std::vector<Tensor> port_inputs(const Metadata& metadata, std::vector<Tensor> inputs) {
  NamedTensors named = name_tensors(metadata.inputs, std::move(inputs));
  std::vector<Tensor> tensors;
  for (const RunStep& step : metadata.steps) {
    if (const auto* program = std::get_if<ProgramStep>(&step)) {
      for (const Port& port : program->inputs) tensors.push_back(named.at(port.name));
      break;
    }
    run_on_host(graph_from_json(std::get<HostStep>(step).graph_json), named);
  }
  return tensors;
}

/// An integer output is the class itself.
int64_t class_of(const Tensor& scores, int64_t classes, int64_t sample) {
  if (!is_floating(scores.element) && classes == 1) return scores.integers[sample];
  const LaneValues row =
      per_lane(classes, [&](size_t k) { return scores.at(sample * classes + static_cast<int64_t>(k)); });
  return top_classes(row, 1)[0];
}

void check_true_classes(const Tensor& truth, const TensorType& scores, int64_t runs) {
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
  const std::vector<TensorType> input_types = types_of(graph, graph.inputs);
  const std::vector<TensorType> output_types = types_of(graph, graph.outputs);
  Verification result{.runs = count_runs(inputs, input_types),
                      .classes = class_count(output_types.at(0).shape),
                      .tolerance = options.tolerance};
  if (options.true_classes) check_true_classes(*options.true_classes, output_types[0], result.runs);

  const Target target(arch, compile_options.schedule.bus, compile_options.schedule.tune);
  TiledNetwork tiled;
  Quantized quantized;
  Compilation compilation = compile(graph, arch, compile_options,
                                    {.tiled = [&](const TiledNetwork& network) { tiled = network; },
                                     .quantized = [&](const Quantized& network) { quantized = network; }});
  result.warnings = std::move(compilation.warnings);
  Session session(std::move(compilation.artifacts), device);
  std::vector<Tensor> found = session.run(inputs);

  std::vector<Tensor> expected(found.size());
  for (int64_t run = 0; run < result.runs; ++run) {
    std::vector<Tensor> outputs = interpret(graph, select_run(inputs, input_types, run));
    for (size_t i = 0; i < outputs.size(); ++i) append_run(expected[i], std::move(outputs[i]));
  }
  for (size_t i = 0; i < found.size(); ++i) {
    result.outputs.push_back(compare_values(expected[i], found[i], 0, found[i].size()));
    result.outputs.back().name = output_types[i].name;
  }

  const std::vector<int64_t> order = worst_first(expected, found, result.runs);
  result.layer_runs = std::min<int64_t>(result.runs, options.layer_runs);
  PortSamples samples;
  for (int64_t i = 0; i < result.layer_runs && !tiled.outputs.empty(); ++i) {
    samples.push_back(port_inputs(session.artifacts().metadata.value(), select_run(inputs, input_types, order[i])));
  }
  result.layers = compare_layers(tiled, quantized, target, samples, compile_options.schedule.strategy);

  result.float_scores = std::move(expected[0]);
  result.compiled_scores = std::move(found[0]);
  if (options.true_classes) result.top_one = count_top_one(result, *options.true_classes);
  const auto fails = [&](const OutputComparison& output) { return output.error > options.tolerance; };
  if (std::ranges::any_of(result.outputs, fails)) {
    result.fault = diagnose(result.layers, options.tolerance, target, !compile_options.calibration.empty());
  }
  return result;
}

}  // namespace systola
