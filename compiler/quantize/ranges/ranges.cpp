#include "compiler/quantize/ranges/ranges.h"

#include "compiler/quantize/weights.h"
#include "support/error.h"

namespace systola {
namespace {

/// However many values were seen, a quiet lane may yet have this part of the energy of its neighbours.
constexpr double kLeastEnergyPart = 1.0 / 8;
/// Even if a whole layer was quiet, a lane has an RMS of its range over this: after one value, and after many.
constexpr double kCrestAfterOne = 48;
constexpr double kCrestAfterMany = 256;
/// A sum may lie this many standard deviations from its bias, even if no sample did.
constexpr float kLeastDeviations = 3;
/// With this many values seen in each lane, a lane's own peak says as much as those of its neighbours.
constexpr double kAmpleCount = 1000;

/// Keeps every scale positive, and within a float's precision of the others.
LaneValues with_floor(LaneValues range) {
  const float largest = std::ranges::max(range);
  const float floor = largest > 0 ? std::max(largest * 1e-6F, 1e-12F) : 1;
  for (float& value : range) value = std::max(value, floor);
  return range;
}

/// The length of the weights that read each lane of a buffer.
LaneValues weight_norms(const TiledNetwork& network, BufferId buffer) {
  LaneValues squares(size_t{1} * network.buffers[buffer].blocks * network.lanes);
  for (const TiledLayer& layer : network.layers) {
    if (std::ranges::none_of(layer.outline.taps, [&](const Tap& tap) { return tap.source == buffer; })) continue;
    for_each_weight_row(layer, network.lanes, [&](const WeightRow& row) {
      for (int j = 0; row.source == buffer && j < network.lanes; ++j)
        squares[row.lane] += row.weights[j] * row.weights[j];
    });
  }
  return per_lane(squares.size(), [&](size_t j) { return std::sqrt(squares[j]); });
}

/// Where each sum would lie if its inputs were independent.
struct SumModel {
  std::vector<double> centre;
  std::vector<double> deviation;
};

SumModel model_sums(const TiledLayer& layer, int lanes, int64_t samples, const Ranges& ranges) {
  const LaneValues& bias = layer.contraction.bias;
  SumModel model{{bias.begin(), bias.end()}, std::vector<double>(bias.size())};
  const std::vector<Reach> reach = reach_of(layer.outline);
  // All of a picture's pixels may share a mean that the next picture lacks.
  const double trust = static_cast<double>(samples) / static_cast<double>(samples + 1);
  for_each_weight_row(layer, lanes, [&](const WeightRow& row) {
    const double mean = ranges.means[row.source][row.lane] * trust;
    const double variance = std::max(0.0, ranges.mean_squares[row.source][row.lane] - mean * mean);
    for (int j = 0; j < lanes; ++j) {
      const double weight = row.weights[j];
      model.centre[row.first_column + j] += weight * mean * reach[row.tap].mean;
      model.deviation[row.first_column + j] += weight * weight * variance * reach[row.tap].mean;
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
  const double trust = std::min(1.0, static_cast<double>(count) / kAmpleCount);
  const auto lanes = static_cast<double>(ratios.size());
  // The deviations are themselves uncertain when they come from a handful of values.
  const double least = kLeastDeviations * (1 + 2 / std::sqrt(lanes * static_cast<double>(count)));
  return std::max(least, ratios[static_cast<size_t>(trust * lanes / 2)]);
}

LaneValues likely_sum_range(const TiledLayer& layer, int lanes, const LayerObservation& seen, int64_t samples,
                            const Ranges& ranges) {
  const SumModel model = model_sums(layer, lanes, samples, ranges);
  const double deviations = likely_deviations(model, seen, samples * layer.outline.pixels);
  return per_lane(model.centre.size(), [&](size_t j) {
    const double likely = std::abs(model.centre[j]) + deviations * model.deviation[j];
    return std::max<double>({seen.loud_peaks[0][j], kHeadroom * likely, std::abs(layer.contraction.bias[j])});
  });
}

class RangeEstimator {
 public:
  RangeEstimator(const TiledNetwork& network, const Observations& seen, const Target& target)
      : network_(network),
        seen_(seen),
        largest_(static_cast<float>(Grid(target.types.activation).largest())),
        caution_(target.has(Capability::WideSums) ? 1 + 2 / static_cast<float>(seen.samples + 1) : 1) {
    ranges_.are_measured = seen.samples > 0;
    ranges_.buffers.resize(network.buffers.size());
    if (!ranges_.are_measured) return;
    ranges_.mean_squares.resize(network.buffers.size());
    ranges_.means.resize(network.buffers.size());
  }

  Ranges run() {
    for (BufferId id = 0; id < std::ssize(network_.buffers); ++id) {
      if (network_.buffers[id].kind == BufferKind::Input) set_buffer(id, with_floor(input_range(id)));
      if (network_.buffers[id].kind == BufferKind::Constant) set_buffer(id, with_floor(seen_.buffers[id].peak));
    }
    for (const TiledLayer& layer : network_.layers) {
      layer_ = &layer;
      ranges_.stages.emplace_back();
      add_stage(layer.contraction.empty() ? LaneValues(size_t{1} * layer.outline.blocks * network_.lanes)
                                          : sum_range());
      for (const Step& step : layer.steps)
        add_stage(std::visit([this](const auto& kind) { return after(kind); }, step));
    }
    return std::move(ranges_);
  }

 private:
  const LaneValues& current() const { return ranges_.stages.back().back(); }

  const LayerObservation& seen_layer() const { return seen_.layers[ranges_.stages.size() - 1]; }

  void add_stage(LaneValues range) {
    if (!all_lanes(range.size(), [&](size_t j) { return std::isfinite(range[j]); })) {
      refuse("layer \"{}\" has a weight that is infinite or NaN; check the model", layer_->outline.name);
    }
    ranges_.stages.back().push_back(with_floor(std::move(range)));
  }

  void set_buffer(BufferId id, const LaneValues& range) {
    ranges_.buffers[id] = range;
    if (!ranges_.are_measured) return;
    const BufferObservation& seen = seen_.buffers[id];
    const auto count = static_cast<double>(seen.count);
    // A quiet lane is taken to have had one more value, as large beside its range as those of the others. Taking it
    // from the range alone would make each layer's caution the next one's evidence.
    const int channels = network_.buffers[id].channels;
    double typical = 0;
    for (int j = 0; j < channels; ++j) typical += seen.mean_square[j] / std::pow(range[j], 2) / channels;
    const double one_more = std::max({typical, sum_energy(channels), std::pow(kCrestAfterOne * caution_, -2)});
    const double least =
        std::max({one_more / count, typical * kLeastEnergyPart, std::pow(kCrestAfterMany * caution_, -2)});
    ranges_.mean_squares[id] = per_lane(
        range.size(), [&](size_t j) { return std::max<double>(seen.mean_square[j], least * range[j] * range[j]); });
    ranges_.means[id] = times(seen.mean, count / (count + 1));
  }

  /// The mean square, beside their ranges, that the layer's sums would have after a Relu if their signs were random. In
  /// a narrow layer one sample can leave every lane quiet.
  double sum_energy(int channels) const {
    if (layer_ == nullptr || layer_->contraction.empty()) return 0;
    double energy = 0;
    for (int j = 0; j < channels; ++j) {
      const double peak = std::max(-seen_layer().lowest_sum[j], seen_layer().highest_sum[j]);
      energy += std::pow(peak / ranges_.stages.back()[0][j], 2) / 2 / channels;
    }
    return energy;
  }

  /// A channel that was quiet in the samples may be as loud as any other, unless its weights show that it is measured
  /// in smaller units.
  LaneValues input_range(BufferId id) const {
    const LaneValues& peak = seen_.buffers[id].peak;
    if (!ranges_.are_measured) return LaneValues(peak.size(), largest_);
    const LaneValues norms = weight_norms(network_, id);
    const float loudest = std::ranges::max(peak);
    const float strongest = std::ranges::max(times(peak, norms));
    return per_lane(peak.size(), [&](size_t j) {
      return kHeadroom * (norms[j] > 0 && strongest > 0 ? std::min(loudest, strongest / norms[j]) : loudest);
    });
  }

  /// Without samples a value is taken to fit at a scale of 1, unless it includes a constant that does not.
  float limited(float bound, float constant = 0) const {
    if (ranges_.are_measured) return bound;
    return std::min(bound, std::abs(constant) > largest_ ? 2 * std::abs(constant) : largest_);
  }

  LaneValues sum_range() const {
    const LaneValues& bias = layer_->contraction.bias;
    const Columns columns = summarize_columns(*layer_, network_.lanes, ranges_.buffers);
    LaneValues bound =
        per_lane(bias.size(), [&](size_t j) { return limited(std::abs(bias[j]) + columns.total[j], bias[j]); });
    if (!ranges_.are_measured) return bound;
    const LaneValues likely = likely_sum_range(*layer_, network_.lanes, seen_layer(), seen_.samples, ranges_);
    // The terms of an average rise and fall together.
    return per_lane(bias.size(), [&](size_t j) {
      return columns.is_uniform(j) ? bound[j] : std::min(bound[j], caution_ * likely[j]);
    });
  }

  template <typename Bound>
  LaneValues bounded(Bound bound) const {
    return per_lane(current().size(), [&](size_t j) { return bound(j, current()[j]); });
  }

  /// The same for a step that cannot overflow merely because its input is large.
  float grown(float bound, float input, float constant = 0) const {
    return std::max(limited(bound, constant), std::min(bound, input));
  }

  LaneValues after(const step::Affine& affine) const {
    return bounded([&](size_t j, float range) {
      return grown(range * std::abs(affine.scale[j]) + std::abs(affine.offset[j]), range, affine.offset[j]);
    });
  }

  LaneValues after(const step::Clamp& clamp) const {
    return bounded([&](size_t j, float range) {
      const auto clamped = [&](float v) { return std::abs(std::min(std::max(v, clamp.low[j]), clamp.high[j])); };
      return std::max(clamped(-range), clamped(range));
    });
  }

  LaneValues after(const step::Slope& slope) const {
    return bounded(
        [&](size_t j, float range) { return grown(range * std::max(1.0F, std::abs(slope.slope[j])), range); });
  }

  /// No curve's dip below zero is deeper than the curve is high at the same distance on the other side.
  LaneValues after(const step::Curve& curve) const {
    return bounded([&](size_t, float range) {
      return grown(std::max(std::abs(evaluate(curve.function, -range)), std::abs(evaluate(curve.function, range))),
                   range);
    });
  }

  LaneValues after(const step::Combine& combine) const {
    const LaneValues operand = magnitudes(operand_lanes(combine, layer_->outline, network_.lanes, ranges_.buffers));
    switch (combine.combiner) {
      case step::Combiner::Assign: return bounded([&](size_t j, float) { return assigned(combine, operand[j]); });
      case step::Combiner::Add:
        return after_add(times(operand, most_reach(combine.sources, reach_of(layer_->outline))));
      case step::Combiner::Multiply:
        return bounded([&](size_t j, float range) { return grown(range * operand[j], range); });
      default: return larger(current(), operand);
    }
  }

  float assigned(const step::Combine& combine, float operand) const {
    return combine.scale.empty() ? operand : limited(operand);
  }

  /// The bound would grow with every link of a residual chain, much faster than the values do.
  LaneValues after_add(const LaneValues& operand) const {
    return bounded([&](size_t j, float range) {
      if (!ranges_.are_measured) return grown(range + operand[j], range);
      return std::max({range, operand[j], caution_ * seen_layer().loud_peaks[ranges_.stages.back().size()][j]});
    });
  }

  LaneValues after(const step::Store& store) {
    set_buffer(store.buffer, current());
    return current();
  }

  const TiledNetwork& network_;
  const Observations& seen_;
  float largest_;
  /// Extended hardware has bits to spare, so it doubts a few samples more.
  float caution_;
  const TiledLayer* layer_ = nullptr;
  Ranges ranges_;
};

}  // namespace

Ranges estimate_ranges(const TiledNetwork& network, const Observations& seen, const Target& target) {
  return RangeEstimator(network, seen, target).run();
}

}  // namespace systola
