#include "compiler/compile.h"

#include <utility>

#include "compiler/emit/emit.h"
#include "compiler/lower/lower.h"
#include "compiler/onnx/import.h"
#include "compiler/partition/partition.h"
#include "compiler/quantize/quantize.h"
#include "compiler/schedule/schedule.h"
#include "compiler/simplify/simplify.h"
#include "graph/graph_json.h"
#include "runtime/batch.h"
#include "runtime/session/host_steps.h"

namespace systola {
namespace {

/// What the program's ports receive when the model is given one sample.
std::vector<Tensor> port_sample(const std::vector<Tensor>& sample, const std::vector<TensorType>& inputs,
                                const Partition& parts) {
  NamedTensors values = name_tensors(inputs, sample);
  run_on_host(parts.before, values);
  return inputs_of(parts.array, values);
}

std::vector<RunStep> steps_of(const Partition& parts, RunStep program) {
  std::vector<RunStep> steps;
  if (!parts.before.outputs.empty()) steps.emplace_back(HostStep{graph_to_json(parts.before)});
  if (!parts.array.outputs.empty()) steps.push_back(std::move(program));
  if (!parts.after.outputs.empty()) steps.emplace_back(HostStep{graph_to_json(parts.after)});
  return steps;
}

}  // namespace

Compilation compile(const std::filesystem::path& model, const Architecture& arch, const CompileOptions& options,
                    const CompileObserver& observer) {
  return compile(import_onnx(model, options.import), arch, options, observer);
}

Compilation compile(Graph graph, const Architecture& arch, const CompileOptions& options,
                    const CompileObserver& observer) {
  const Target target(arch, options.schedule.bus, options.schedule.tune);
  verify_graph(graph);
  simplify(graph);
  verify_graph(graph);
  if (observer.graph) observer.graph(graph);
  std::vector<TensorType> inputs = types_of(graph, graph.inputs);
  std::vector<TensorType> outputs = types_of(graph, graph.outputs);

  Partition parts = partition(graph, target, options.host_ops);
  TiledNetwork tiled = lower(parts.array, target);
  verify_tiled(tiled);
  if (observer.tiled) observer.tiled(tiled);

  std::vector<std::vector<Tensor>> samples;
  samples.reserve(options.calibration.size());
  for (const std::vector<Tensor>& sample : options.calibration) samples.push_back(port_sample(sample, inputs, parts));

  // The tiles hold the weights now, so the graph's copy can go.
  graph = {};
  for (Value& value : parts.array.values) value.constant.reset();

  Quantized quantized = quantize(std::move(tiled), target, samples);
  verify_machine(quantized.network, target);
  if (observer.quantized) observer.quantized(quantized);

  Schedule scheduled = schedule(quantized.network, target, options.schedule.strategy);
  if (observer.scheduled) observer.scheduled(scheduled, quantized.network);

  Compilation result{emit(std::move(scheduled), quantized.network, target, options.schedule.strategy), parts.host_notes,
                     std::move(quantized.warnings)};
  Metadata& metadata = result.artifacts.metadata.value();
  metadata.inputs = std::move(inputs);
  metadata.outputs = std::move(outputs);
  metadata.steps = steps_of(parts, std::move(metadata.steps.front()));
  return result;
}

}  // namespace systola
