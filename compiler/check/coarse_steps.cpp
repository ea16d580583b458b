#include "compiler/check/coarse_steps.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "compiler/check/synthetic_samples.h"
#include "compiler/check/tensor_error.h"
#include "compiler/partition/costs.h"
#include "compiler/partition/stages.h"
#include "compiler/simplify/products.h"
#include "compiler/simplify/simplify.h"
#include "graph/interpreter.h"
#include "support/error.h"

namespace systola {
namespace {

/// Steps are coarse where rounding moves a tensor by this share of its RMS. Eight bits that are well used move it by
/// 1%.
constexpr double kCoarseNoise = 0.05;
/// They are worth host steps if they move an output by this much, and keeping them leaves at most half of that.
constexpr double kTellingError = 0.03;

constexpr int64_t kMostMacs = 100'000'000;
constexpr int64_t kMostSamples = 8;

using Samples = std::vector<std::vector<Tensor>>;

bool has_fixed_steps(const Graph& graph, const Node& node) {
  return std::holds_alternative<op::Quantize>(node.operation) && graph.constant(node.inputs[1]) != nullptr;
}

int64_t count_quantizers(const Graph& graph) {
  return llvm::count_if(graph.nodes, [&](const Node& node) { return has_fixed_steps(graph, node); });
}

Samples choose_samples(const Graph& graph, const SampleStream& given) {
  int64_t macs = 1;
  for (const Node& node : graph.nodes) macs += product_macs(graph, node);
  const int64_t count = std::clamp<int64_t>(kMostMacs / macs, 1, kMostSamples);
  Samples samples;
  for (int64_t i = 0; i < std::min(count, std::ssize(given)); ++i) samples.push_back(given[i]);
  if (!samples.empty()) return samples;
  for (uint32_t seed = 0; seed < count; ++seed) samples.push_back(synthetic_sample(graph, SampleKind::Normal, seed));
  return samples;
}

/// Sums of squares, counted in steps.
struct Rounding {
  void add(const Tensor& x, const Tensor& scale) {
    const Tensor steps = evaluate(op::Binary{op::BinaryFunction::Div}, {&x, &scale}, {"", x.element, x.shape});
    for (const double value : steps.floats) {
      signal += value * value;
      noise += std::pow(value - std::round(value), 2);
    }
  }

  bool is_coarse() const { return noise > kCoarseNoise * kCoarseNoise * signal; }

  double signal = 0;
  double noise = 0;
};

double output_error(const Graph& graph, const Samples& samples, const Samples& expected) {
  std::vector<TensorError> errors;
  for (const ValueId id : graph.outputs) errors.emplace_back(graph, id);
  for (size_t sample = 0; sample < samples.size(); ++sample) {
    const std::vector<Tensor> found = interpret(graph, samples[sample]);
    for (size_t i = 0; i < found.size(); ++i) errors[i].add(expected[sample][i], found[i]);
  }
  double worst = 0;
  for (const TensorError& error : errors) worst = std::max(worst, error.worst().error);
  return worst;
}

std::optional<CoarseSteps> measure(const Graph& model, const Graph& graph, const SampleStream& given) {
  const Samples samples = choose_samples(graph, given);
  std::map<ValueId, Rounding> roundings;
  const auto record = [&](const Node& node, const std::vector<const Tensor*>& operands, const Tensor& result) {
    if (has_fixed_steps(model, node) && is_floating(operands[0]->element) && operands[0]->shape == result.shape) {
      roundings[node.result].add(*operands[0], *operands[1]);
    }
  };
  Samples expected;
  for (const std::vector<Tensor>& sample : samples) expected.push_back(interpret(model, sample, record));

  const Marks follows_product = with_descendants(model, mark_results(model, is_product));
  CoarseSteps coarse{.graph = model};
  for (const auto& [id, rounding] : roundings) {
    if (!rounding.is_coarse()) continue;
    if (given.empty() && !follows_product[id]) return std::nullopt;
    coarse.quantizers.insert(model.name(id));
  }
  if (coarse.quantizers.empty()) return std::nullopt;
  coarse.error = output_error(graph, samples, expected);
  if (coarse.error < kTellingError) return std::nullopt;
  simplify(coarse.graph, coarse.quantizers);
  if (output_error(coarse.graph, samples, expected) > coarse.error / 2) return std::nullopt;
  return coarse;
}

}  // namespace

std::optional<CoarseSteps> find_coarse_steps(const Graph& model, const Graph& graph, const SampleStream& samples) {
  if (count_quantizers(graph) >= count_quantizers(model)) return std::nullopt;
  try {
    return measure(model, graph, samples);
  } catch (const UserError&) {  // a sample lies outside the model's domain, which the later stages report
    return std::nullopt;
  }
}

}  // namespace systola
