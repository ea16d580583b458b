#include "compiler/quantize/ranges/buffer_scales.h"

#include <fmt/core.h>

#include <optional>

#include "compiler/ir/layer_taps.h"
#include "compiler/quantize/rewrite_layers.h"
#include "compiler/quantize/weights.h"
#include "support/text.h"

namespace systola {
namespace {

/// A sum's range over its RMS, with the headroom.
constexpr double kTypicalCrest = 12;
/// Keeps a value at a Clamp's bound from being taken for one that saturated.
constexpr double kSpare = 1.01;
/// A stock port keeps its scale of 1 until rounding alone costs this.
constexpr double kPortLoss = 0.01;
/// An input gets a layer to shrink it when that saves this much relative error.
constexpr double kShrinkLayerGain = 0.004;
/// The machine's range for a factor that is the same in every pixel. Such a gate is near its range, so it needs less of
/// a product's bits than the other factor does.
constexpr double kGateRange = 4;

/// Calls `visit(layer, stage, combine)` for every Combine of the network.
template <typename Visit>
void for_each_combine(const TiledNetwork& network, Visit visit) {
  for (size_t layer = 0; layer < network.layers.size(); ++layer) {
    const std::vector<Step>& steps = network.layers[layer].steps;
    for (size_t index = 0; index < steps.size(); ++index) {
      if (const auto* combine = std::get_if<step::Combine>(&steps[index])) visit(layer, index + 1, *combine);
    }
  }
}

/// The part of the type's range that a Combine's operand may fill.
double operand_share(const step::Combine& combine, const LayerOutline& outline, const Target& target) {
  const double largest = target.types.activation.largest();
  if (combine.combiner == step::Combiner::Multiply) {
    const double balanced = std::sqrt(largest);
    return (is_broadcast(combine.sources, outline) ? std::min(kGateRange, balanced) : balanced) / largest;
  }
  // A stock layer may have to add up the operand before it can scale it.
  const bool sums_first = combine.combiner == step::Combiner::Add && !target.has(Capability::WideSums);
  return sums_first ? 1.0 / std::max(1, most_reach(combine.sources, reach_of(outline))) : 1;
}

/// For each lane of each buffer, the least share that its readers allow it.
BufferLanes operand_shares(const TiledNetwork& network, const Ranges& ranges, const Target& target) {
  const auto lanes = static_cast<size_t>(network.lanes);
  BufferLanes shares;
  for (const LaneValues& range : ranges.buffers) shares.emplace_back(range.size(), 1);
  for_each_combine(network, [&](size_t layer, size_t stage, const step::Combine& combine) {
    const LayerOutline& outline = network.layers[layer].outline;
    const std::vector<LaneValues>& stages = ranges.stages[layer];
    const double share = operand_share(combine, outline, target);
    const bool may_have_room = ranges.are_measured && combine.combiner == step::Combiner::Multiply;
    for (size_t j = 0; j < stages[stage].size(); ++j) {
      const Source& source = combine.sources[j / lanes];
      if (source.tap < 0) continue;
      const BufferId id = outline.taps[source.tap].source;
      const size_t lane = source.block * lanes + j % lanes;
      // Factors whose product needs less than the product of their ranges divide the room between them.
      const double room = may_have_room ? stages[stage - 1][j] / stages[stage][j] * ranges.buffers[id][lane] : 1;
      shares[id][lane] = std::min(shares[id][lane], static_cast<float>(share * std::sqrt(std::max(room, 1.0))));
    }
  });
  return shares;
}

/// The scale of a buffer that there are no samples of: 1, unless it is a constant that would be lost.
float plain_scale(const BufferObservation& seen, double largest) {
  if (seen.rounding_loss <= kPortLoss) return 1;
  return static_cast<float>(std::exp2(std::ceil(std::log2(std::ranges::max(seen.peak) / std::sqrt(largest)))));
}

/// The smallest scale at which each buffer, and what its readers make of it, fits.
std::vector<ScalePlan> tightest_plans(const TiledNetwork& network, const Observations& seen, const Ranges& ranges,
                                      const Target& target) {
  const double largest = Grid(target.types.activation).largest();
  const BufferLanes shares = operand_shares(network, ranges, target);
  std::vector<ScalePlan> plans;
  for (size_t id = 0; id < network.buffers.size(); ++id) {
    const LaneValues& range = ranges.buffers[id];
    const double plain = plain_scale(seen.buffers[id], largest);
    plans.push_back({per_lane(range.size(), [&](size_t j) {
      const double filling = range[j] / largest;
      const double spare = std::min(filling * kSpare, std::max(filling, 1.0));
      if (ranges.are_measured) return filling * kSpare / shares[id][j];
      return shares[id][j] < 1 ? std::max(spare, plain) : spare;
    })});
  }
  return plans;
}

class NoiseModel {
 public:
  NoiseModel(const TiledNetwork& network, const Ranges& ranges, const Grid& grid, std::vector<ScalePlan>& plans)
      : network_(network),
        ranges_(ranges),
        largest_(grid.largest()),
        unit_(std::pow(grid.step() * kTypicalCrest / largest_, 2) / 12),
        plans_(plans) {}

  void run() {
    for (ScalePlan& plan : plans_) plan.storage_noise = plan.weight_noise = LaneValues(plan.scale.size());
    for (size_t layer = 0; layer < network_.layers.size(); ++layer) add_contraction(layer);
    for_each_combine(network_, [this](size_t layer, size_t stage, const step::Combine& combine) {
      add_combine(network_.layers[layer], combine, ranges_.stages[layer][stage]);
    });
    for (ScalePlan& plan : plans_) balance(plan);
  }

 private:
  void add_contraction(size_t index) {
    const TiledLayer& layer = network_.layers[index];
    const LaneValues& range = ranges_.stages[index][0];
    const Columns columns = summarize_columns(layer, network_.lanes, ranges_.buffers);
    const std::vector<Reach> reach = reach_of(layer.outline);
    const double unit = unit_ / channels_of(layer, network_);
    for_each_weight_row(layer, network_.lanes, [&](const WeightRow& row) {
      double squares = 0;
      int inexact = 0;
      for (int j = 0; j < network_.lanes; ++j) {
        const size_t column = row.first_column + j;
        squares += std::pow(row.weights[j] * largest_ / range[column], 2);
        inexact += row.weights[j] != 0 && !columns.is_copy(column) ? 1 : 0;
      }
      const double share = unit * reach[row.tap].mean;
      ScalePlan& plan = plans_[row.source];
      plan.storage_noise[row.lane] += static_cast<float>(share * squares);
      plan.weight_noise[row.lane] += static_cast<float>(share * inexact * ranges_.mean_squares[row.source][row.lane]);
    });
  }

  void add_combine(const TiledLayer& layer, const step::Combine& combine, const LaneValues& range) {
    if (combine.combiner == step::Combiner::Multiply) return;  // tightest_plans has balanced the factors
    const auto lanes = static_cast<size_t>(network_.lanes);
    const int channels = channels_of(layer, network_);
    for (int lane = 0; lane < channels; ++lane) {
      const Source& source = combine.sources[lane / lanes];
      if (source.tap < 0) continue;
      const double gain = (combine.scale.empty() ? 1 : combine.scale[lane]) * largest_ / range[lane];
      plans_[layer.outline.taps[source.tap].source].storage_noise[source.block * lanes + lane % lanes] +=
          static_cast<float>(unit_ / channels * gain * gain);
    }
  }

  /// The least noise is where the stored values are as large as the weights that read them. One multiplication can
  /// shrink by no more than the type's range.
  void balance(ScalePlan& plan) const {
    plan.least = times(plan.scale, 1 / kSpare);
    plan.scale = per_lane(plan.scale.size(), [&](size_t j) {
      const double tightest = plan.least[j];
      if (plan.weight_noise[j] == 0) return tightest;
      const double best = std::pow(static_cast<double>(plan.weight_noise[j]) / plan.storage_noise[j], 0.25);
      return std::clamp(best, tightest, tightest * largest_);
    });
  }

  const TiledNetwork& network_;
  const Ranges& ranges_;
  double largest_;
  double unit_;  ///< the variance of one rounding, over that of a sum that fills its range
  std::vector<ScalePlan>& plans_;
};

ScalePlan fixed_at_one(const ScalePlan& plan) { return {LaneValues(plan.scale.size(), 1), true}; }

/// Without samples everything keeps a scale of 1, but for what is known to overflow and constants that would be lost.
void plan_without_samples(const TiledNetwork& network, const Observations& seen, const Ranges& ranges, const Grid& grid,
                          std::vector<ScalePlan>& plans) {
  for (size_t id = 0; id < plans.size(); ++id) {
    const BufferKind kind = network.buffers[id].kind;
    const LaneValues tightest = plans[id].scale;
    plans[id] = fixed_at_one(plans[id]);
    const bool is_port = kind == BufferKind::Input || kind == BufferKind::Output;
    if (is_port && ranges.ceilings[id] <= grid.largest()) continue;
    const float plain = plain_scale(seen.buffers[id], grid.largest());
    plans[id].scale = per_lane(tightest.size(), [&](size_t j) { return tightest[j] > 1 ? tightest[j] : plain; });
  }
}

/// Why a stock port cannot keep a scale of 1.
std::optional<std::string> reason_to_scale(BufferId id, int channels, const Observations& seen, const Ranges& ranges,
                                           const Grid& grid) {
  const std::string_view type = grid.format().name;
  if (!ranges.are_measured) {
    if (ranges.ceilings[id] <= grid.largest()) return std::nullopt;
    return fmt::format("can reach {:.5g}, which would overflow {}", ranges.ceilings[id], type);
  }
  const BufferObservation& port = seen.buffers[id];
  const float loud_peak = largest_of(seen.loud_peaks[id], channels);
  if (loud_peak > grid.largest()) {
    return fmt::format("reaches {:.4g}, or {:.4g} with headroom, which would overflow {}",
                       largest_of(port.peak, channels), loud_peak, type);
  }
  if (port.rounding_loss <= kPortLoss) return std::nullopt;
  return fmt::format("would lose {:.1f}% to rounding alone in {}", 100 * port.rounding_loss, type);
}

void plan_plain_ports(const TiledNetwork& network, const Observations& seen, const Ranges& ranges, const Grid& grid,
                      std::vector<ScalePlan>& plans, std::vector<std::string>& warnings) {
  for (const bool is_input : {true, false}) {
    for (const BoundPort& bound : is_input ? network.inputs : network.outputs) {
      const auto reason = reason_to_scale(bound.buffer, network.buffers[bound.buffer].channels, seen, ranges, grid);
      if (!reason) {
        plans[bound.buffer] = fixed_at_one(plans[bound.buffer]);
        continue;
      }
      warnings.push_back(fmt::format(
          "{} \"{}\" {}, so it is stored with a scale for each channel. Systola's runtime applies them; with one of "
          "Tensil's drivers, {} by the scales in the .tmeta",
          is_input ? "input" : "output", printable(bound.port.name), *reason,
          is_input ? "divide the input" : "multiply the output"));
    }
  }
}

/// Pixels, counts and readings from a converter lie on a grid of their own, and a power of two stores them exactly.
void keep_inputs_exact(const TiledNetwork& network, const Observations& seen, const Grid& grid,
                       std::vector<ScalePlan>& plans) {
  for (const BoundPort& bound : network.inputs) {
    const BufferObservation& input = seen.buffers[bound.buffer];
    LaneValues& scale = plans[bound.buffer].scale;
    for (size_t j = 0; j < scale.size(); ++j) {
      const double power = std::exp2(std::ceil(std::log2(scale[j]) - Grid::kSlack));
      const bool is_exact = seen.samples > 0 ? input.peak[j] > 0 && power * grid.step() <= input.grain[j] : power > 1;
      if (is_exact) scale[j] = static_cast<float>(power);
    }
  }
}

/// Has every reader of an input read a copy at the scale that it would have liked.
void shrink_input(TiledNetwork& network, BufferId input, ScalePlan wanted, Ranges& ranges,
                  std::vector<ScalePlan>& plans) {
  prepend_copy_layer(network, input);
  const LaneValues range = ranges.buffers[input];
  ranges.stages.insert(ranges.stages.begin(), std::vector(3, range));
  for (BufferLanes* values : {&ranges.buffers, &ranges.mean_squares, &ranges.means, &ranges.sensitivities}) {
    values->push_back(LaneValues((*values)[input]));
  }
  ranges.ceilings.push_back(ranges.ceilings[input]);
  plans.push_back(std::move(wanted));
}

}  // namespace

double ScalePlan::noise(const LaneValues& scales) const {
  double total = 0;
  for (size_t j = 0; j < storage_noise.size(); ++j) {
    const double square = std::pow(scales[j], 2);
    total += storage_noise[j] * square + weight_noise[j] / square;
  }
  return total;
}

std::vector<ScalePlan> plan_buffer_scales(TiledNetwork& network, const Observations& seen, Ranges& ranges,
                                          const Target& target, std::vector<std::string>& warnings) {
  const Grid grid(target.types.activation);
  std::vector<ScalePlan> plans = tightest_plans(network, seen, ranges, target);
  const bool has_drain = target.has(Capability::Drain);
  if (!has_drain && ranges.are_measured) NoiseModel(network, ranges, grid, plans).run();
  if (!has_drain && !ranges.are_measured) plan_without_samples(network, seen, ranges, grid, plans);
  const std::vector<ScalePlan> wanted = plans;
  keep_inputs_exact(network, seen, grid, plans);
  if (target.has(Capability::PackedPorts)) return plans;
  plan_plain_ports(network, seen, ranges, grid, plans, warnings);
  for (const BoundPort& input : network.inputs) {
    const ScalePlan& plan = wanted[input.buffer];
    const LaneValues given = plans[input.buffer].scale;
    const double gain = plan.noise(given) - plan.noise(larger(given, plan.scale));
    if (gain > kShrinkLayerGain * kShrinkLayerGain) shrink_input(network, input.buffer, plan, ranges, plans);
  }
  return plans;
}

}  // namespace systola
