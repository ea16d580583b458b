#include "compiler/verify/diagnose.h"

#include <fmt/core.h>
#include <algorithm>

#include "compiler/partition/describe.h"
#include "compiler/quantize/finer_choice.h"
#include "support/text.h"

namespace systola {
namespace {

/// An error that is this many times as large in the outputs as in the tensor has been magnified on the way.
constexpr double kMagnification = 10;

std::string percent(double error) { return error > 1 ? "over 100%" : fmt::format("{:.3g}%", 100 * error); }

/// What the tensor passes through next.
std::string later_operators(const TensorComparison& layer, const SteppedModel& model) {
  const size_t next = layer.step + 1;
  const Graph* host = next < model.steps.size() ? std::get_if<Graph>(&model.steps[next]) : nullptr;
  if (host == nullptr) return "later layers";
  return fmt::format("later operators, among them the host's {},", list_operators(*host));
}

}  // namespace

std::string diagnose(const Fault& fault, const std::vector<TensorComparison>& layers, const SteppedModel& model,
                     const CompileOptions& options) {
  if (!fault.tensor) {
    return fmt::format(
        "No layer is at fault: the compiled model is {} off even in floats. It adds in another order, and leaves out "
        "fine rounding such as that of QuantizeLinear.\nRemedy: raise --tolerance.",
        percent(fault.error_before));
  }
  const TensorComparison& layer = layers.at(*fault.tensor);
  const std::string type(layer.bits != 0 ? fmt::format("{} bits", layer.bits) : model.target.types.activation.name);
  const bool is_magnified = fault.error_after > kMagnification * layer.error;
  // The 8-bit core clips a few values on purpose, for the sake of a finer scale.
  const bool clips = layer.bits != 0 ? layer.clipping_loss > layer.error / 2 : layer.saturated > 0;
  // A tensor of 16 bits has room to spare. Large channels, such as boxes beside scores, can hide what a small one
  // loses.
  const bool outgrows_its_room = layer.bits == 16 && layer.saturated > 0;
  const bool saturates = outgrows_its_room || (clips && (!is_magnified || layer.peak > layer.limit));

  const bool loses_in_weights = layer.weight_loss > layer.error / 2;
  const auto is_narrow = [](const TensorComparison& other) { return other.bits == 8; };

  std::string cause = fmt::format("rounding in {} has grown to {} there", type, percent(layer.error));
  if (saturates) {
    cause = fmt::format("{} of its {} saturate; in floats they reach {:.4g}", with_commas(layer.saturated),
                        counted(layer.values, "value"), layer.peak);
  } else if (loses_in_weights) {
    cause = fmt::format("its weights lose {} to rounding in {}", percent(layer.weight_loss), type);
  }
  if (is_magnified) cause += fmt::format(", and {} magnify that", later_operators(layer, model));

  std::string remedy = finer_choice(model.target);
  if (layer.bits != 0 && options.precision != Precision::Bits16 &&
      (loses_in_weights || std::ranges::any_of(layers, is_narrow))) {
    remedy = options.precision == Precision::Bits8 ? "use --precision auto, or 16"
                                                   : "lower --max-error, or use --precision 16";
  }
  if (options.samples().empty()) {
    remedy = "compile with --calibration on some typical inputs";
  } else if (saturates) {
    remedy = "these inputs go beyond the calibration samples; add some like them to --calibration";
  } else if (is_magnified && (!options.host_ops || options.host_ops_only_at_ends)) {
    remedy = "let the host help with --host-ops true, or " + remedy;
  }
  return fmt::format(
      "First at fault: \"{}\" ({}): {}.\nIn the worst run it takes the error of the outputs from {} to {}.\nRemedy: "
      "{}.",
      printable(layer.layer), layer.operators, cause, percent(fault.error_before), percent(fault.error_after), remedy);
}

}  // namespace systola
