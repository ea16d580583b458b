#include "compiler/int8/quantize/widths.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "compiler/int8/calibrate/bounds.h"
#include "compiler/int8/quantize/room.h"
#include "compiler/simplify/transformers/prescale.h"

namespace systola::int8 {
namespace {

/// In cycles of the array, which is what most networks wait for. The other units work beside it.
constexpr double kCyclesOfAWindowPair = 0.2;
constexpr double kCyclesOfADrainedVector = 0.5;
constexpr double kCyclesOfALoadedVector = 1;

constexpr double kFewestValues = 128;

/// The variance of rounding to whole steps.
constexpr double kRoundingVariance = 1.0 / 12;

double buffer_error(const Calibration& calibration, BufferId id, const DigitBuffer& buffer) {
  const std::vector<LaneObservation>& seen = calibration.seen.buffers[id];
  if (calibration.seen.has_masks[id] && buffer.kind != BufferKind::Temporary &&
      std::ranges::all_of(seen, [](const LaneObservation& lane) { return lane.nonzero == 0; })) {
    return 0;
  }
  // Other inputs will fill what the samples leave idle.
  const bool is_idle = std::ranges::all_of(seen, [](const LaneObservation& lane) { return lane.nonzero == 0; });
  const Sensitivity& sensitivity = calibration.sensitivity;
  const std::vector<double>& effects = (is_idle ? sensitivity.buffers : sensitivity.rounded)[id];
  double error = 0;
  for (int lane = 0; lane < buffer.channels; ++lane) {
    // A value of less than half a step is rounded by no more than itself.
    const double step = buffer.scales[lane];
    const double largest = is_idle ? step : seen[lane].range().magnitude();
    error += effects[lane] * std::min(kRoundingVariance * step * step, largest * largest);
  }
  return error;
}

/// A weight's error is its lane's step over its input's scale. The squared gradients are known by row and by column,
/// and taken to be products of the two.
double weight_error(const StageNetwork& network, int index, const Calibration& calibration,
                    const std::vector<DigitBuffer>& buffers, const SumFormat& sums) {
  const Stage& stage = network.stages[index];
  const WeightSensitivity& effects = calibration.sensitivity.weights[index];
  const size_t lanes = network.lanes;
  const auto variance = [&](size_t lane) {
    return sums.lanes[lane].is_exact ? 0 : kRoundingVariance * sums.step(lane) * sums.step(lane);
  };
  double error = 0;
  for (size_t block = 0; block < effects.inputs.size(); ++block) {
    double weighted = 0;
    double total = 0;
    for (size_t lane = block * lanes; lane < (block + 1) * lanes; ++lane) {
      weighted += effects.outputs[lane] * variance(lane);
      total += effects.outputs[lane];
    }
    for (size_t at = 0; at < effects.inputs[block].size(); ++at) {
      const Source& source = stage.products[block][at / lanes].source;
      const double scale = buffers[stage.outline.taps[source.tap].source].scales[source.block * lanes + at % lanes];
      const double own = stage.work == Work::Filter ? variance(block * lanes + at % lanes)
                         : total > 0                ? weighted / total
                                                    : 0;
      error += effects.inputs[block][at] / (scale * scale) * own;
    }
  }
  return error * calibration.correlations[index].error_left;
}

/// What one more pass costs: for each buffer, over its products, and for each stage, over all of them.
struct PassCycles {
  explicit PassCycles(const StageNetwork& network) : of_buffers(network.buffers.size()) {
    for (const Stage& stage : network.stages) {
      std::vector<double> pairs;
      for (const Tap& tap : stage.outline.taps) pairs.push_back(static_cast<double>(pair_count(tap)));
      const bool is_on_array = unit_for(stage.work) == Unit::Array;
      double& own =
          of_stages.emplace_back(kCyclesOfALoadedVector * static_cast<double>(stage.weights.size()) / network.lanes);
      for (const std::vector<Product>& products : stage.products) {
        for (const auto& [source, tile] : products) {
          const double cycles = pairs[source.tap] * (is_on_array ? 1 : kCyclesOfAWindowPair);
          const double with_tile = is_on_array ? std::max<double>(cycles, network.lanes) : cycles;
          of_buffers[stage.outline.taps[source.tap].source] += cycles;
          if (stage.work == Work::ComputedTiles) of_buffers[stage.computed_tiles[tile].buffer] += with_tile;
          own += with_tile;
        }
      }
    }
    for (size_t id = 0; id < of_buffers.size(); ++id) {
      of_buffers[id] += kCyclesOfADrainedVector * static_cast<double>(network.buffers[id].vectors());
    }
  }

  std::vector<double> of_buffers;
  std::vector<double> of_stages;
};

/// A norm's factors, and the magnitudes that a rough one comes from. No gradient shows that these need
/// range.
std::vector<bool> mark_norm_factors(const StageNetwork& network) {
  std::vector<bool> marks(network.buffers.size());
  for (const Stage& stage : network.stages) {
    if (makes_factor(stage)) marks[stage.result] = true;
    if (!stage.curve || stage.curve->function.function != op::UnaryFunction::Reciprocal) continue;
    if (stage.outline.operators.find(kPrescaleOrigin) == std::string::npos) continue;
    marks[stage.result] = true;
    for (const Tap& tap : stage.outline.taps) marks[tap.source] = true;
  }
  return marks;
}

}  // namespace

std::vector<Widening> rate_widenings(const StageNetwork& network, const Calibration& calibration, const Ties& ties,
                                     const std::vector<DigitBuffer>& buffers, const std::vector<SumFormat>& sums) {
  const PassCycles cycles(network);
  const std::vector<bool> needs_range = mark_norm_factors(network);
  std::vector<Widening> widenings;
  for (const std::vector<BufferId>& group : ties.width_groups) {
    Widening widening;
    for (const BufferId id : group) {
      if (ties.grids[id]) continue;
      widening.buffers.push_back(id);
      widening.error += needs_range[id] ? 1 : buffer_error(calibration, id, buffers[id]);
      // So few values do not show a range, and only a second digit has room for any doubt.
      if (buffers[id].kind != BufferKind::Constant && calibration.seen.values_of(network.buffers[id]) < kFewestValues) {
        widening.error += 1;
      }
      widening.cycles += cycles.of_buffers[id];
    }
    if (!widening.buffers.empty()) widenings.push_back(std::move(widening));
  }
  for (int index = 0; index < std::ssize(network.stages); ++index) {
    if (network.stages[index].weights.empty()) continue;
    widenings.push_back(
        {{}, index, weight_error(network, index, calibration, buffers, sums[index]), cycles.of_stages[index]});
  }
  return widenings;
}

std::vector<bool> choose_widenings(const std::vector<Widening>& widenings, double allowed_error) {
  std::vector<size_t> order(widenings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](size_t index) { return widenings[index].error / (1 + widenings[index].cycles); });
  // Those that save the least for their cycles stay narrow, for as long as there is error to spend.
  std::vector<bool> chosen(widenings.size());
  for (const size_t index : order) {
    chosen[index] = !(widenings[index].error <= allowed_error) || allowed_error <= 0;
    if (!chosen[index]) allowed_error -= widenings[index].error;
  }
  return chosen;
}

}  // namespace systola::int8
