#include "compiler/quantize/ranges/sum_ranges.h"

#include <functional>

#include "compiler/quantize/weights.h"

namespace systola {
namespace {

/// A sum may lie this many standard deviations from its bias, even if no sample did.
constexpr float kLeastDeviations = 3;
/// What is likely in one layer rests on what was likely in the one before, so doubt compounds. It stops at this many
/// times the layer's loudest sum, or further if the layer is so small that this says little.
constexpr double kMostDoubt = 8;
/// Sums of weights are equal if they differ by less than this part.
constexpr double kNearly = 0.01;

/// Where each sum would lie if its inputs were independent.
struct SumModel {
  std::vector<double> centre;
  std::vector<double> deviation;
  std::vector<double> total;      ///< of its weights
  std::vector<double> magnitude;  ///< the total without signs
};

SumModel model_sums(const TiledLayer& layer, int lanes, int64_t samples, const Ranges& ranges) {
  const LaneValues& bias = layer.contraction.bias;
  const std::vector<double> zeros(bias.size());
  SumModel model{{bias.begin(), bias.end()}, zeros, zeros, zeros};
  const std::vector<Reach> reach = reach_of(layer.outline);
  // All of a picture's pixels may share a mean that the next picture lacks.
  const double trust = static_cast<double>(samples) / static_cast<double>(samples + 1);
  for_each_weight_row(layer, lanes, [&](const WeightRow& row) {
    const double mean = ranges.means[row.source][row.lane] * trust;
    const double variance = std::max(0.0, ranges.mean_squares[row.source][row.lane] - mean * mean);
    for (int j = 0; j < lanes; ++j) {
      const size_t column = row.first_column + j;
      const double weight = static_cast<double>(row.weights[j]) * reach[row.tap].mean;
      model.centre[column] += weight * mean;
      model.deviation[column] += weight * row.weights[j] * variance;
      model.total[column] += weight;
      model.magnitude[column] += std::abs(weight);
    }
  });
  for (double& deviation : model.deviation) deviation = std::sqrt(deviation);
  return model;
}

/// How many deviations from its centre any lane's sum may lie. What one lane did in a few samples, another may do in
/// the next: one sample excites the logit of one class only.
double likely_deviations(const SumModel& model, const LayerObservation& seen, int64_t count) {
  std::vector<double> ratios;
  for (size_t j = 0; j < model.centre.size(); ++j) {
    const double distance = std::max(seen.highest_sum[j] - model.centre[j], model.centre[j] - seen.lowest_sum[j]);
    if (model.deviation[j] > 0) ratios.push_back(distance / model.deviation[j]);
  }
  if (ratios.empty()) return 0;
  std::ranges::sort(ratios, std::greater());
  const auto lanes = static_cast<double>(ratios.size());
  // The deviations are themselves uncertain when they come from a handful of values.
  const double least = kLeastDeviations * (1 + 2 / std::sqrt(lanes * static_cast<double>(count)));
  return std::max(least, ratios[trusted_rank(ratios.size(), count)]);
}

}  // namespace

LaneValues measured_sum_range(const TiledLayer& layer, int lanes, const LayerObservation& seen, int64_t samples,
                              const Ranges& ranges, float caution) {
  const LaneValues& bias = layer.contraction.bias;
  const Columns columns = summarize_columns(layer, lanes, ranges.buffers);
  const SumModel model = model_sums(layer, lanes, samples, ranges);
  const double deviations = likely_deviations(model, seen, samples * layer.outline.pixels);
  const int64_t channels = std::ranges::count_if(columns.largest, [](float weight) { return weight > 0; });
  const double loudest = std::ranges::max(seen.loud_peaks[0]);
  const double most_doubt = std::max(kMostDoubt, 2 * doubt_after(samples * layer.outline.pixels * channels));
  return per_lane(bias.size(), [&](size_t j) {
    const double bound = std::abs(bias[j]) + columns.total[j];
    // Equal weights of one sign pool their terms, and those rise and fall together.
    const bool pools = columns.is_uniform(j) && std::abs(model.total[j]) >= model.magnitude[j] * (1 - kNearly);
    if (pools && (columns.is_copy(j) || model.magnitude[j] <= 1 + kNearly)) return bound;
    double likely = pools ? bound : kHeadroom * (std::abs(model.centre[j]) + deviations * model.deviation[j]);
    if (loudest > 0) likely = std::min(likely, most_doubt * loudest / caution);
    return std::min(bound, caution * std::max<double>({seen.loud_peaks[0][j], likely, std::abs(bias[j])}));
  });
}

}  // namespace systola
