#include "compiler/build.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>

#include <optional>
#include <utility>

#include "compiler/check/standardisation.h"
#include "compiler/digit_compiler.h"
#include "compiler/emit/emit.h"
#include "compiler/emit/link.h"
#include "compiler/lower/lower.h"
#include "compiler/partition/costs.h"
#include "compiler/partition/describe.h"
#include "compiler/partition/host_time.h"
#include "compiler/quantize/quantize.h"
#include "compiler/sample_flow.h"
#include "compiler/schedule/schedule.h"
#include "graph/graph_json.h"
#include "runtime/batch.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

HostStep host_step(const Graph& graph) {
  HostStep step{graph_to_json(graph), list_operators(graph)};
  for (const Node& node : graph.nodes) step.macs += product_macs(graph, node);
  return step;
}

Artifacts program_step(const Graph& graph, const Target& target, Strategy strategy, const SampleStream& samples,
                       const std::vector<Bounds>& bounds, const CompileObserver& observer,
                       std::vector<std::string>& warnings) {
  TiledNetwork tiled = lower(graph, target);
  verify_tiled(tiled);
  if (observer.tiled) observer.tiled(tiled);

  const Quantized quantized = quantize(std::move(tiled), target, samples, bounds);
  verify_machine(quantized.network, target);
  if (observer.quantized) observer.quantized(quantized);
  llvm::append_range(warnings, quantized.warnings);

  Schedule scheduled = schedule(quantized.network, target, strategy);
  if (observer.scheduled) observer.scheduled(scheduled, quantized.network);
  return emit(std::move(scheduled), quantized.network, target, strategy);
}

/// Makes the factors that the program applies to its inputs part of their ports' scales.
void scale_ports(Artifacts& program, const std::vector<std::vector<float>>& factors, const Target& target,
                 std::vector<std::string>& warnings) {
  std::vector<Port>& ports = std::get<ProgramStep>(program.metadata.value().steps.at(0)).inputs;
  for (const auto& [port, own] : llvm::zip(ports, factors)) {
    if (own.empty()) continue;
    port.scales.resize(own.size(), 1);
    for (size_t channel = 0; channel < own.size(); ++channel) port.scales[channel] *= own[channel];
    if (target.has(Capability::PackedPorts)) continue;
    warnings.push_back(fmt::format(
        "input \"{}\" is stored with a scale for each channel. Systola's runtime applies them; with one of Tensil's "
        "drivers, divide the input by the scales in the .tmeta, or compile with --tune tensil",
        printable(port.name)));
  }
}

Build build_parts(const Graph& graph, Partition partition, Target target, const CompileOptions& options,
                  const Attempt& attempt, const CompileObserver& observer, DigitCompiler* digits) {
  Build result{.partition = std::move(partition)};
  const std::vector<Part>& parts = result.partition.parts;
  const auto programs = std::ranges::count(parts, true, &Part::is_on_array);
  if (programs > 1) target = target.with_packed_ports();

  std::vector<const Graph*> graphs;
  graphs.reserve(parts.size());
  for (const Part& part : parts) graphs.push_back(&part.graph);
  SampleStream given = attempt.uses_samples ? options.samples() : SampleStream();
  if (digits != nullptr && given.empty()) given = stand_in_samples(graph, !parts.front().is_on_array || programs > 1);
  SampleFlow samples(types_of(graph, graph.inputs), graphs, std::move(given));
  std::vector<std::string> warnings = result.partition.warnings;
  std::set<std::string> scaled_inputs;
  for (const ValueId id : graph.inputs) {
    if (attempt.scales_inputs) scaled_inputs.insert(graph.name(id));
  }
  BoundsTracker bounds(types_of(graph, graph.inputs));
  std::vector<LinkedStep> steps;
  for (size_t index = 0; index < parts.size(); ++index) {
    const std::vector<Bounds> input_bounds = bounds.follow(parts[index].graph);
    if (parts[index].is_on_array && digits != nullptr) {
      const DigitJob job{
          fmt::format("{} {} {}", index, result.partition.has_packed_pixels, fmt::join(attempt.moved, "\n")),
          parts[index].graph,
          target,
          [&] { return samples.inputs_of_part(index); },
          input_bounds,
          attempt.allowed_error * attempt.allowed_error / static_cast<double>(programs)};
      steps.emplace_back(digits->compile(job, observer, result.widths));
    } else if (parts[index].is_on_array) {
      Graph array = parts[index].graph;
      const std::vector<std::vector<float>> factors = scale_standardised_inputs(array, scaled_inputs, target);
      Artifacts program = program_step(array, target, options.schedule.strategy, samples.inputs_of_part(index),
                                       input_bounds, observer, warnings);
      scale_ports(program, factors, target, warnings);
      steps.emplace_back(std::move(program));
    } else {
      steps.emplace_back(host_step(parts[index].graph));
    }
  }

  result.compilation = {link(std::move(steps), target), result.partition.host_notes, std::move(warnings)};
  Metadata& metadata = result.compilation.artifacts.metadata.value();
  metadata.inputs = types_of(graph, graph.inputs);
  metadata.outputs = types_of(graph, graph.outputs);
  estimate_host_times(parts, target, metadata);
  return result;
}

}  // namespace

HostOps host_ops_of(const CompileOptions& options) {
  if (!options.host_ops) return HostOps::Never;
  return options.host_ops_only_at_ends ? HostOps::AtEnds : HostOps::Anywhere;
}

Build build(const Graph& graph, const Architecture& arch, const CompileOptions& options, const Attempt& attempt,
            const CompileObserver& observer, DigitCompiler* digits) {
  const Target target(arch, options.schedule.bus, options.schedule.tune);
  std::optional<DigitCompiler> own;
  if (digits == nullptr && target.has(Capability::Digits)) digits = &own.emplace(graph, options);
  Partition parts = partition(graph, target, host_ops_of(options), attempt.moved);
  if (parts.has_packed_pixels) {
    try {
      return build_parts(graph, std::move(parts), target, options, attempt, observer, digits);
    } catch (const UserError&) {
      // Banded weights are larger, and must not push a model out of a memory that is only just large enough.
      if (observer.restarted) observer.restarted();
      parts = partition(graph, target, host_ops_of(options), attempt.moved, false);
    }
  }
  return build_parts(graph, std::move(parts), target, options, attempt, observer, digits);
}

}  // namespace systola
