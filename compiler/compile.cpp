#include "compiler/compile.h"

#include <future>
#include <optional>
#include <utility>

#include "compiler/build.h"
#include "compiler/check/coarse_steps.h"
#include "compiler/check/fewest_bits.h"
#include "compiler/check/remedies.h"
#include "compiler/digit_compiler.h"
#include "compiler/import.h"
#include "compiler/precision.h"
#include "compiler/quantize/finer_choice.h"
#include "compiler/simplify/simplify.h"
#include "runtime/batch.h"
#include "runtime/findings.h"
#include "runtime/io/picture_input.h"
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

std::string describe_unchecked(const Checker& checker) {
  return fmt::format(
      "the compiled model is unchecked, since the float model has no finite answer for {}; give typical inputs with "
      "--calibration",
      checker.is_synthetic() ? "synthetic inputs" : "the samples");
}

/// The options are kept for later, so this tells of their faults now. It refuses a detector of another family, and
/// gives a warning if no input can take a picture.
std::optional<std::string> check_image_options(const Graph& graph, const ImageOptions& image) {
  const Metadata ends{types_of(graph, graph.inputs), types_of(graph, graph.outputs)};
  if (image == ImageOptions() || (image.detector != Detector::None && OutputReader(ends, image).detects())) return {};
  std::optional<std::string> warning;
  for (const TensorType& type : ends.inputs) {
    try {
      const PictureInput input(type, image);
      return {};
    } catch (const UserError& error) {
      if (!warning) warning = fmt::format("the --image options suit no input: {}", error.what());
    }
  }
  return warning;
}

/// Builds `graph`, which is `model` simplified, checks the result, and tries remedies if it is inaccurate.
Compilation build_accurately(const Graph& model, const Graph& graph, const Architecture& arch,
                             const CompileOptions& options, const CompileObserver& observer) {
  std::future<Checker> prepared = Checker::prepare(model, graph, options.samples(), {});
  Build built = build(graph, arch, options, {}, observer);
  const Target target(arch, options.schedule.bus, options.schedule.tune);
  if (built.compilation.artifacts.outputs.empty() || target.types.activation.is_float()) {
    return std::move(built.compilation);
  }

  const Checker checker = prepared.get();
  const std::optional<Finding> first = checker.check(built);
  if (!first) {
    built.compilation.warnings.push_back(describe_unchecked(checker));
    return std::move(built.compilation);
  }
  const HostOps host_ops = host_ops_of(options);
  // One program that is tuned for Tensil's core may be meant for its drivers, which know no scales and no host steps.
  const bool may_change_ports =
      target.has(Capability::OverlappedUnits) || built.compilation.artifacts.metadata.value().program_count() > 1;
  Trial best;
  best.build = std::move(built);
  best.finding = *first;
  best = find_remedy(std::move(best), checker, {max_error_of(options, target), host_ops, may_change_ports, true},
                     [&](const Attempt& attempt) { return build(graph, arch, options, attempt); });
  Compilation& result = best.build.compilation;
  if (best.attempt != Attempt{}) {
    result.host_notes.push_back(describe_remedy(best.attempt, *first, best.finding));
    if (observer.restarted) observer.restarted();
    if (observer.tiled || observer.quantized || observer.scheduled) build(graph, arch, options, best.attempt, observer);
  }
  if (best.finding.error > max_error_of(options, target)) {
    result.warnings.push_back(describe_error(best.finding, checker, target, host_ops));
  }
  return std::move(result);
}

std::string describe_widths(const WidthCounts& widths, const Finding& finding) {
  if (widths.wide_activations + widths.wide_weights == 0) {
    return fmt::format("Every tensor has 8 bits. The error on the samples is {}.", percent(finding.error));
  }
  return fmt::format("{} of {} and {} of {} have 16 bits, and the rest have 8. The error on the samples is {}.",
                     widths.wide_activations, counted(widths.activations, "tensor"), widths.wide_weights,
                     counted(widths.weights, "layer") + (widths.weights == 1 ? "'s weights" : "' weights"),
                     percent(finding.error));
}

std::string describe_digit_error(const Finding& finding, const Checker& checker, const CompileOptions& options) {
  const std::string fact = fmt::format("{} is {} from the float model's on {}", finding.place, percent(finding.error),
                                       checker.is_synthetic() ? "synthetic inputs" : "the calibration samples");
  if (checker.is_synthetic()) return fact + ", so accuracy may be lost; give typical inputs with --calibration";
  if (options.precision == Precision::Bits8) return fact + "; to keep more accuracy, use --precision auto";
  const bool may_use_host = options.precision == Precision::Auto && host_ops_of(options) == HostOps::Anywhere;
  return fmt::format(
      "{}, and 16 bits do no better. `systola verify` shows where the accuracy is lost; to keep more, {}use FP32BP16 "
      "on "
      "a stock architecture",
      fact, may_use_host ? "" : "let the host help with --precision auto --host-ops true, or ");
}

void note_few_samples(const CompileOptions& options, const WidthCounts& widths, Compilation& result) {
  constexpr int64_t kEnoughSamples = 8;
  const auto samples = static_cast<int64_t>(options.samples().size());
  if (samples == 0 && options.precision == Precision::Auto && widths.wide_activations > 0) {
    // The others are bytes already.
    const std::string which = 2 * widths.wide_activations > widths.activations
                                  ? "the tensors"
                                  : fmt::format("{} of {} tensors", widths.wide_activations, widths.activations);
    result.host_notes.push_back(fmt::format(
        "There are no samples, so {} have 16 bits, which takes up to three times as long as 8. Give typical inputs "
        "with --calibration.",
        which));
  } else if (samples == 0 && options.precision == Precision::Bits8) {
    result.warnings.emplace_back(
        "there are no samples, so the 8-bit scales that the model does not fix rest on made-up inputs; give typical "
        "ones with --calibration");
  } else if (samples > 0 && samples < kEnoughSamples && widths.wide_activations < widths.activations) {
    result.warnings.push_back(fmt::format(
        "the 8-bit scales rest on only {}, so other inputs may fare much worse; give --calibration at least {}",
        counted(samples, "sample"), kEnoughSamples));
  }
}

/// The same for the 8-bit core, whose remedy is a second digit. A fixed precision only warns.
Compilation build_digits(const Graph& model, const Graph& graph, const Architecture& arch,
                         const CompileOptions& options, const CompileObserver& observer) {
  // The choice of widths rests on the check, which then deserves more samples.
  constexpr int64_t kMacsToChooseBy = 40'000'000'000;
  const size_t samples = options.samples().size();
  const bool chooses = options.precision == Precision::Auto && samples > 0;
  CheckOptions check{.counts_rms = true};
  if (chooses) check.macs = kMacsToChooseBy;
  std::future<Checker> prepared = Checker::prepare(model, graph, options.samples(), check);

  const double max_error = max_error_of(options, Target(arch));
  const double aim = aimed_error(max_error, samples);
  DigitCompiler digits(model, options);
  Trial best{{.allowed_error = aim}};
  best.build = build(graph, arch, options, best.attempt, observer, &digits);
  Compilation& result = best.build.compilation;
  if (result.artifacts.outputs.empty()) return std::move(result);

  const Checker checker = prepared.get();
  const std::optional<Finding> first = checker.check(best.build);
  if (!first) {
    note_few_samples(options, best.build.widths, result);
    result.warnings.push_back(describe_unchecked(checker));
    return std::move(result);
  }
  best.finding = *first;
  if (chooses) {
    const Attempt observed = best.attempt;
    const auto build_with = [&](const Attempt& attempt) { return build(graph, arch, options, attempt, {}, &digits); };
    best = find_fewest_bits(std::move(best), checker, aim, build_with);
    const Finding before = best.finding;
    best = find_remedy(std::move(best), checker, {max_error, host_ops_of(options), true}, build_with);
    if (!best.attempt.moved.empty()) result.host_notes.push_back(describe_remedy(best.attempt, before, best.finding));
    result.host_notes.push_back(describe_widths(best.build.widths, best.finding));
    if (best.attempt != observed && (observer.tiled || observer.stages || observer.digits || observer.planned)) {
      if (observer.restarted) observer.restarted();
      build(graph, arch, options, best.attempt, observer, &digits);
    }
  }
  note_few_samples(options, best.build.widths, result);
  if (best.finding.error > max_error) result.warnings.push_back(describe_digit_error(best.finding, checker, options));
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
  const std::optional<std::string> image_warning = check_image_options(graph, options.image);
  const Graph model = graph;
  simplify(graph);
  std::optional<CoarseSteps> coarse = find_coarse_steps(model, graph, options.samples());
  const bool keeps_steps = coarse && host_ops_of(options) == HostOps::Anywhere;
  if (keeps_steps) graph = std::move(coarse->graph);
  if (observer.graph) observer.graph(graph);

  const bool has_digits = Target(arch).has(Capability::Digits);
  Compilation result = (has_digits ? build_digits : build_accurately)(model, graph, arch, options, observer);
  if (image_warning) result.warnings.push_back(*image_warning);
  result.artifacts.metadata.value().image = options.image;
  result.artifacts.metadata->class_names = model.class_names;
  if (coarse) (keeps_steps ? result.host_notes : result.warnings).push_back(describe_steps(*coarse, keeps_steps));
  return result;
}

}  // namespace systola
