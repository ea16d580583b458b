#include <fmt/core.h>

#include "compiler/verify/verify_model.h"
#include "support/text.h"
#include "support/text_table.h"

namespace systola {
namespace {

std::string percent(double part) { return fmt::format("{:.2f}%", 100 * part); }

std::string print_layers(const Verification& verification) {
  if (verification.layers.empty()) return "";
  const bool has_bits = verification.layers.front().bits != 0;
  std::vector<std::vector<std::string>> rows = {
      {"Layer", "Operators", "RMS error", "Peak", "Limit", "Saturated", has_bits ? "Bits" : "Weight error"}};
  for (const TensorComparison& layer : verification.layers) {
    rows.push_back({layer.layer, layer.operators, percent(layer.error), fmt::format("{:.4g}", layer.peak),
                    fmt::format("{:.4g}", layer.limit), with_commas(layer.saturated),
                    has_bits ? std::to_string(layer.bits) : percent(layer.weight_loss)});
  }
  const std::string runs =
      verification.layer_runs == verification.runs
          ? counted(verification.runs, "run")
          : fmt::format("the worst {} of {}", verification.layer_runs, counted(verification.runs, "run"));
  return fmt::format("Layers, on {}:\n{}\n", runs, print_table(rows, 2));
}

std::string print_outputs(const Verification& verification) {
  std::vector<std::vector<std::string>> rows = {{"Output", "Error", "Largest difference"}};
  for (const OutputComparison& output : verification.outputs) {
    rows.push_back({output.name, percent(output.error), fmt::format("{:.4g}", output.largest_difference)});
    for (const PartError& part : output.parts) rows.push_back({"  from " + part.part, percent(part.error), ""});
  }
  return print_table(rows) + "\n";
}

std::string print_top_one(const TopOne& counts) {
  const auto share = [&](int64_t count) {
    return fmt::format("{} ({} of {})", percent(static_cast<double>(count) / static_cast<double>(counts.samples)),
                       count, counts.samples);
  };
  return fmt::format(
      "Top-1 accuracy of the float model: {}\nTop-1 accuracy of the compiled model: {}\nThey agree on {}\n\n",
      share(counts.right_in_floats), share(counts.right_when_compiled), share(counts.agreeing));
}

}  // namespace

std::string print_verification(const Verification& verification) {
  std::string text = print_layers(verification) + print_outputs(verification);
  if (verification.top_one) text += print_top_one(*verification.top_one);
  const std::string tolerance = percent(verification.tolerance);
  if (verification.fault.empty()) return text + fmt::format("Every output is within the tolerance of {}.\n", tolerance);
  return text + fmt::format("An output is past the tolerance of {}.\n{}\n", tolerance, verification.fault);
}

}  // namespace systola
