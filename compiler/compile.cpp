#include "compiler/compile.h"

#include <future>
#include <optional>
#include <utility>

#include "compiler/build.h"
#include "compiler/check/coarse_steps.h"
#include "compiler/check/remedies.h"
#include "compiler/import.h"
#include "compiler/precision.h"
#include "compiler/quantize/finer_choice.h"
#include "compiler/simplify/simplify.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

std::string percent(double error) { return error > 1 ? "over 100%" : fmt::format("{:.1f}%", 100 * error); }

std::string describe_remedy(const Attempt& attempt, const Finding& before, const Finding& after) {
  std::vector<std::string> changes;
  if (!attempt.uses_samples) changes.emplace_back("the scales are chosen without the samples");
  if (attempt.scales_inputs) changes.emplace_back("the inputs are scaled as the graph standardises them");
  if (!attempt.moved.empty()) {
    changes.push_back(
        fmt::format("the host runs {} that the array could", counted(std::ssize(attempt.moved), "operation")));
  }
  return fmt::format("To bring {} closer to the float model, from {} to at most {}, {}.", before.place,
                     percent(before.error), percent(after.error), join(changes, ", and "));
}

std::string describe_error(const Finding& finding, const Checker& checker, const Target& target, HostOps host_ops) {
  const std::string finer = finer_choice(target);
  if (checker.is_synthetic()) {
    return fmt::format(
        "{} is {} from the float model's on synthetic inputs, so accuracy may be lost; give typical inputs with "
        "--calibration, or {}",
        finding.place, percent(finding.error), finer);
  }
  return fmt::format(
      "{} is {} from the float model's on the calibration samples: {} is too coarse for this model. `systola verify` "
      "shows where the accuracy is lost; to keep more, {}{}",
      finding.place, percent(finding.error), target.types.activation.name,
      host_ops == HostOps::Anywhere ? "" : "let the host help with --host-ops true, or ", finer);
}

std::string describe_steps(const CoarseSteps& coarse, bool kept) {
  const std::string what =
      fmt::format("{} with coarse steps, such as \"{}\"", counted(std::ssize(coarse.quantizers), "quantizer"),
                  printable(*coarse.quantizers.begin()));
  if (kept) {
    return fmt::format("The host rounds for {}; without that, the answers would change by {}.", what,
                       percent(coarse.error));
  }
  return fmt::format(
      "the array does not round for {}, so accuracy may be lost: the answers change by {}. Let the host round with "
      "--host-ops true",
      what, percent(coarse.error));
}

/// Builds `graph`, which is `model` simplified, checks the result, and tries remedies if it is inaccurate.
Compilation build_accurately(const Graph& model, const Graph& graph, const Architecture& arch,
                             const CompileOptions& options, const CompileObserver& observer) {
  std::future<Checker> prepared = Checker::prepare(model, graph, options.samples());
  Build built = build(graph, arch, options, {}, observer);
  const Target target(arch, options.schedule.bus, options.schedule.tune);
  if (built.compilation.artifacts.outputs.empty() || target.types.activation.is_float()) {
    return std::move(built.compilation);
  }

  const Checker checker = prepared.get();
  const std::optional<Finding> first = checker.check(built);
  if (!first) {
    built.compilation.warnings.push_back(fmt::format(
        "the compiled model is unchecked, since the float model has no finite answer for {}; give typical inputs with "
        "--calibration",
        checker.is_synthetic() ? "synthetic inputs" : "the samples"));
    return std::move(built.compilation);
  }
  const HostOps host_ops = host_ops_of(options);
  // One program that is tuned for Tensil's core may be meant for its drivers, which know no scales and no host steps.
  const bool may_change_ports =
      target.has(Capability::OverlappedUnits) || built.compilation.artifacts.metadata.value().program_count() > 1;
  Trial best;
  best.build = std::move(built);
  best.finding = *first;
  best = find_remedy(std::move(best), checker, host_ops, may_change_ports,
                     [&](const Attempt& attempt) { return build(graph, arch, options, attempt); });
  Compilation& result = best.build.compilation;
  if (best.attempt != Attempt{}) {
    result.host_notes.push_back(describe_remedy(best.attempt, *first, best.finding));
    if (observer.restarted) observer.restarted();
    if (observer.tiled || observer.quantized || observer.scheduled) build(graph, arch, options, best.attempt, observer);
  }
  if (best.finding.error > kWarnedError) {
    result.warnings.push_back(describe_error(best.finding, checker, target, host_ops));
  }
  return std::move(result);
}

}  // namespace

Compilation compile(const std::filesystem::path& model, const Architecture& arch, const CompileOptions& options,
                    const CompileObserver& observer) {
  return compile(import_model(model, options), arch, options, observer);
}

Compilation compile(Graph graph, const Architecture& arch, const CompileOptions& options,
                    const CompileObserver& observer) {
  check_precision(options, Target(arch));
  verify_graph(graph);
  const Graph model = graph;
  simplify(graph);
  std::optional<CoarseSteps> coarse = find_coarse_steps(model, graph, options.samples());
  const bool keeps_steps = coarse && host_ops_of(options) == HostOps::Anywhere;
  if (keeps_steps) graph = std::move(coarse->graph);
  if (observer.graph) observer.graph(graph);

  Compilation result = build_accurately(model, graph, arch, options, observer);
  result.artifacts.metadata.value().image = options.image;
  result.artifacts.metadata->class_names = model.class_names;
  if (coarse) (keeps_steps ? result.host_notes : result.warnings).push_back(describe_steps(*coarse, keeps_steps));
  return result;
}

}  // namespace systola
