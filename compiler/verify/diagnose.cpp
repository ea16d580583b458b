#include "compiler/verify/diagnose.h"

#include <fmt/core.h>

#include "compiler/quantize/finer_choice.h"
#include "support/text.h"

namespace systola {
namespace {

/// The first to saturate before the error passes the tolerance, or else the one at which it does. If it never does,
/// the host's operators magnified it, and the layer that added most is at fault.
const TensorComparison& first_at_fault(const std::vector<TensorComparison>& layers, double tolerance) {
  const TensorComparison* saturating = nullptr;
  const TensorComparison* steepest = &layers.front();
  double largest_rise = 0;
  double highest = 0;
  for (const TensorComparison& layer : layers) {
    // A few values that saturate and barely move the error are not the cause.
    if (saturating == nullptr && layer.saturated > 0 && layer.error > tolerance / 2) saturating = &layer;
    if (layer.error > tolerance) return saturating != nullptr ? *saturating : layer;
    if (layer.error - highest > largest_rise) {
      largest_rise = layer.error - highest;
      steepest = &layer;
    }
    highest = std::max(highest, layer.error);
  }
  return *steepest;
}

std::string cause_of(const TensorComparison& layer, const Target& target) {
  if (layer.saturated > 0) {
    return fmt::format("{} of its {} saturate; in floats they reach {:.4g}", with_commas(layer.saturated),
                       counted(layer.values, "value"), layer.peak);
  }
  if (layer.weight_loss > layer.error / 2) {
    return fmt::format("its weights lose {:.1f}% to rounding in {}", 100 * layer.weight_loss,
                       target.types.activation.name);
  }
  return fmt::format("rounding in {} has grown to {:.1f}% there", target.types.activation.name, 100 * layer.error);
}

std::string remedy_for(const TensorComparison& layer, const Target& target, bool is_calibrated) {
  if (!is_calibrated) return "compile with --calibration on some typical inputs";
  if (layer.saturated > 0) return "these inputs go beyond the calibration samples; add some like them to --calibration";
  return finer_choice(target);
}

}  // namespace

std::string diagnose(const std::vector<TensorComparison>& layers, double tolerance, const Target& target,
                     bool is_calibrated) {
  if (layers.empty()) return "No layer runs on the array, so the difference is that of floats; raise --tolerance.";
  const TensorComparison& layer = first_at_fault(layers, tolerance);
  return fmt::format("First at fault: \"{}\" ({}): {}.\nRemedy: {}.", printable(layer.layer), layer.operators,
                     cause_of(layer, target), remedy_for(layer, target, is_calibrated));
}

}  // namespace systola
