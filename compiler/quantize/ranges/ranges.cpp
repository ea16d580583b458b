#include "compiler/quantize/ranges/ranges.h"

#include "compiler/quantize/ranges/input_ranges.h"
#include "compiler/quantize/ranges/sum_ranges.h"
#include "compiler/quantize/weights.h"
#include "support/error.h"

namespace systola {
namespace {

/// However many values were seen, a quiet lane may yet have this part of the energy of its neighbours.
constexpr double kLeastEnergyPart = 1.0 / 8;
/// Even if a whole layer was quiet, a lane has an RMS of its range over this: after one value, and after many.
constexpr double kCrestAfterOne = 48;
constexpr double kCrestAfterMany = 256;

/// Keeps every scale positive, and within a float's precision of the others.
LaneValues with_floor(LaneValues range) {
  const float largest = std::ranges::max(range);
  const float floor = largest > 0 ? std::max(largest * 1e-6F, 1e-12F) : 1;
  for (float& value : range) value = std::max(value, floor);
  return range;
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
    ranges_.ceilings.assign(network.buffers.size(), largest_);
    if (!ranges_.are_measured) return;
    ranges_.mean_squares.resize(network.buffers.size());
    ranges_.means.resize(network.buffers.size());
    ranges_.sensitivities.resize(network.buffers.size());
    gains_ = gains_to_outputs(network);
  }

  Ranges run() {
    for (BufferId id = 0; id < std::ssize(network_.buffers); ++id) {
      const BufferKind kind = network_.buffers[id].kind;
      if (kind == BufferKind::Input) set_buffer(id, with_floor(input_range(id)));
      if (kind == BufferKind::Constant) set_buffer(id, with_floor(seen_.buffers[id].peak));
    }
    for (const TiledLayer& layer : network_.layers) {
      layer_ = &layer;
      channels_ = channels_of(layer, network_);
      ceiling_ = largest_;
      for (const Tap& tap : layer.outline.taps) ceiling_ = std::max(ceiling_, ranges_.ceilings[tap.source]);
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
    double signal = 0;
    for (int j = 0; j < channels; ++j) {
      signal += gains_[id][j] * (ranges_.mean_squares[id][j] - std::pow(ranges_.means[id][j], 2));
    }
    ranges_.sensitivities[id] =
        per_lane(range.size(), [&](size_t j) { return signal > 0 ? gains_[id][j] / signal : 0; });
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

  /// Without samples an input is taken to fit at a scale of 1, unless its bounds say otherwise.
  LaneValues input_range(BufferId id) {
    const BufferObservation& seen = seen_.buffers[id];
    if (ranges_.are_measured) return measured_input_range(seen, gains_[id]);
    if (seen.reaches_bound) ranges_.ceilings[id] = std::max(largest_, seen.bound);
    return LaneValues(seen.peak.size(), std::min(seen.bound, ranges_.ceilings[id]));
  }

  /// Without samples a value is taken to fit under the layer's ceiling, unless it includes a constant that does not.
  float limited(float bound, float constant = 0) const {
    if (ranges_.are_measured) return bound;
    return std::min(bound, std::abs(constant) > ceiling_ ? 2 * std::abs(constant) : ceiling_);
  }

  LaneValues sum_range() const {
    if (ranges_.are_measured) {
      return measured_sum_range(*layer_, network_.lanes, seen_layer(), seen_.samples, ranges_, caution_);
    }
    const LaneValues& bias = layer_->contraction.bias;
    const Columns columns = summarize_columns(*layer_, network_.lanes, ranges_.buffers);
    return per_lane(bias.size(), [&](size_t j) { return limited(std::abs(bias[j]) + columns.total[j], bias[j]); });
  }

  /// The largest of some ranges over the largest value that they had to hold. It is infinite if that was zero.
  double slack(const LaneValues& range, const LaneValues& loud_peak) const {
    return static_cast<double>(largest_of(magnitudes(range), channels_)) / largest_of(magnitudes(loud_peak), channels_);
  }

  /// Bounds on offsets and products take no notice of terms that cancel or factors that seldom peak together, and so
  /// would run away from the values. No such step may leave more slack than its inputs had.
  LaneValues tightened(LaneValues bound, double operand_slack = 0) const {
    if (!ranges_.are_measured) return bound;
    const size_t stage = ranges_.stages.back().size();
    const std::vector<LaneValues>& loud_peaks = seen_layer().loud_peaks;
    const int64_t values = seen_.samples * layer_->outline.pixels * channels_;
    const double allowed =
        std::max({caution_ * doubt_after(values), slack(current(), loud_peaks[stage - 1]), operand_slack});
    const double most = allowed * largest_of(loud_peaks[stage], channels_);
    if (!(most > 0)) return bound;
    return per_lane(bound.size(), [&](size_t j) { return std::min<double>(bound[j], most); });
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
    return tightened(bounded([&](size_t j, float range) {
      return grown(range * std::abs(affine.scale[j]) + std::abs(affine.offset[j]), range, affine.offset[j]);
    }));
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
      case step::Combiner::Multiply: return after_product(combine, operand);
      default: return larger(current(), operand);
    }
  }

  float assigned(const step::Combine& combine, float operand) const {
    return combine.scale.empty() ? operand : limited(operand);
  }

  LaneValues after_product(const step::Combine& combine, const LaneValues& operand) const {
    LaneValues bound = bounded([&](size_t j, float range) { return grown(range * operand[j], range); });
    if (!ranges_.are_measured) return bound;
    return tightened(std::move(bound),
                     slack(operand, operand_lanes(combine, layer_->outline, network_.lanes, seen_.loud_peaks)));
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
    ranges_.ceilings[store.buffer] = std::clamp(largest_of(current(), channels_), largest_, ceiling_);
    return current();
  }

  const TiledNetwork& network_;
  const Observations& seen_;
  float largest_;
  /// Extended hardware has bits to spare, so it doubts a few samples more.
  float caution_;
  std::vector<SquaredGains> gains_;
  const TiledLayer* layer_ = nullptr;
  int channels_ = 0;
  float ceiling_ = 0;  ///< the highest among the buffers that the layer reads
  Ranges ranges_;
};

}  // namespace

Ranges estimate_ranges(const TiledNetwork& network, const Observations& seen, const Target& target) {
  return RangeEstimator(network, seen, target).run();
}

}  // namespace systola
