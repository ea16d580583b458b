#include "compiler/quantize/rewrite_layers.h"

#include <fmt/core.h>

#include <limits>
#include <optional>
#include <utility>

#include "compiler/ir/keep_used.h"
#include "compiler/ir/layer_taps.h"
#include "compiler/quantize/drain/drain_chain.h"
#include "compiler/quantize/weights.h"
#include "support/error.h"

namespace systola {
namespace {

using step::Combiner;

BufferId add_temporary(TiledNetwork& network, std::string name, int blocks, int pixels, int channels) {
  network.buffers.push_back({{std::move(name), BufferKind::Temporary, blocks, pixels}, channels, {}});
  return static_cast<BufferId>(network.buffers.size() - 1);
}

/// A slope a that is too steep for a drain is a slope of 1/a on -|a| * v, with the sign put right afterwards.
void append_slope(const LaneValues& slope, std::vector<Step>& steps) {
  const size_t width = slope.size();
  const auto is_gentle = [&](size_t j) { return std::abs(slope[j]) <= kSteepestDrainSlope; };
  if (all_lanes(width, is_gentle)) {
    steps.emplace_back(step::Slope{slope});
    return;
  }
  const auto unless_gentle = [&](auto value) {
    return per_lane(width, [&](size_t j) { return is_gentle(j) ? 1 : value(slope[j]); });
  };
  steps.emplace_back(step::Affine{unless_gentle([](float a) { return -std::abs(a); }), LaneValues(width)});
  steps.emplace_back(step::Slope{per_lane(width, [&](size_t j) { return is_gentle(j) ? slope[j] : 1 / slope[j]; })});
  steps.emplace_back(step::Affine{unless_gentle([](float a) { return std::copysign(1.0F, -a); }), LaneValues(width)});
}

/// Without Min and without steep slopes.
std::vector<Step> drainable_steps(std::vector<Step> original, size_t width) {
  const step::Affine negate{LaneValues(width, -1), LaneValues(width)};
  std::vector<Step> steps;
  bool is_negated = false;
  for (Step& step : original) {
    const step::Combine* minimum = as_combine(step, Combiner::Min);
    if (is_negated != (minimum != nullptr)) steps.emplace_back(negate);
    is_negated = minimum != nullptr;
    if (minimum != nullptr) {
      steps.emplace_back(step::Combine{Combiner::Max, minimum->sources, negate.scale});
    } else if (const auto* slope = std::get_if<step::Slope>(&step)) {
      append_slope(slope->slope, steps);
    } else {
      steps.push_back(std::move(step));
    }
  }
  return steps;
}

/// Deals one layer's steps out to as few layers as can run them.
class LayerSplitter {
 public:
  LayerSplitter(TiledNetwork& network, TiledLayer layer)
      : network_(network),
        channels_(channels_of(layer, network)),
        zeros_(size_t{1} * layer.outline.blocks * network.lanes),
        chain_(zeros_, channels_),
        part_(std::move(layer)),
        name_(part_.outline.name) {}

  void run() {
    for (Step& step : drainable_steps(std::exchange(part_.steps, {}), zeros_.size())) {
      if (!accepts(step)) {
        start_part(as_combine(step, Combiner::Assign) == nullptr);
        SYSTOLA_CHECK(accepts(step), "layer {} has a step that no drain can do", name_);
      }
      part_.steps.push_back(std::move(step));
    }
    if (parts_ > 1) remove_unused_taps(part_);
    network_.layers.push_back(std::move(part_));
  }

 private:
  enum class Phase : uint8_t { Summing, Multiplied, Maximum, Closed };

  /// Moves the phase and the chain on when it says yes.
  bool accepts(const Step& step) {
    if (phase_ == Phase::Closed) return false;
    if (std::holds_alternative<step::Store>(step)) {
      if (phase_ == Phase::Maximum) phase_ = Phase::Closed;
      return true;
    }
    if (const auto* combine = std::get_if<step::Combine>(&step)) return accepts_combine(combine->combiner);
    return phase_ == Phase::Maximum ? std::holds_alternative<step::Clamp>(step) : chain_.absorb(step, zeros_);
  }

  bool accepts_combine(Combiner combiner) {
    const size_t after_assign = part_.contraction.empty() ? 1 : std::numeric_limits<size_t>::max();
    switch (combiner) {
      case Combiner::Assign: return part_.contraction.empty() && part_.steps.empty();
      case Combiner::Add: return phase_ == Phase::Summing && chain_.is_shift();
      case Combiner::Multiply:
        if (part_.steps.size() != after_assign) return false;
        phase_ = Phase::Multiplied;
        return true;
      default:
        if (phase_ == Phase::Maximum) return as_combine(part_.steps.back(), Combiner::Max) != nullptr;
        if (chain_.has_table()) return false;
        phase_ = Phase::Maximum;
        return true;
    }
  }

  void start_part(bool carries_value) {
    const LayerOutline& outline = part_.outline;
    if (part_.steps.empty() || !std::holds_alternative<step::Store>(part_.steps.back())) {
      part_.steps.emplace_back(
          step::Store{add_temporary(network_, outline.name, outline.blocks, outline.pixels, channels_)});
    }
    TiledLayer next{.outline = outline};
    next.outline.name = fmt::format("{} (part {})", name_, ++parts_);
    next.outline.macs = 0;
    next.contraction.products.resize(outline.blocks);
    if (carries_value) assign_from(next, std::get<step::Store>(part_.steps.back()).buffer);
    remove_unused_taps(part_);
    network_.layers.push_back(std::exchange(part_, std::move(next)));
    chain_ = DrainChain(zeros_, channels_);
    phase_ = Phase::Summing;
  }

  TiledNetwork& network_;
  int channels_;
  LaneValues zeros_;
  DrainChain chain_;
  TiledLayer part_;
  std::string name_;
  int parts_ = 1;
  Phase phase_ = Phase::Summing;
};

/// The magnitude above which weights must leave a layer, if some that are beyond the type would cost a good part of a
/// sum's other weights more than about half a percent.
std::optional<float> large_weight_threshold(const TiledLayer& layer, int lanes, const Grid& grid) {
  float largest = 0;
  for (const float weight : layer.contraction.tiles) largest = std::max(largest, std::abs(weight));
  if (largest <= grid.largest() || std::isinf(largest)) return std::nullopt;
  const double threshold = std::max(largest * grid.step(), std::sqrt(grid.largest()));

  struct Column {
    double largest = 0;
    double small_squares = 0;
    int64_t small = 0;
    int64_t large = 0;
  };
  std::vector<Column> columns(layer.contraction.bias.size());
  for_each_weight_row(layer, lanes, [&](const WeightRow& row) {
    for (int j = 0; j < lanes; ++j) {
      Column& column = columns[row.first_column + j];
      const double magnitude = std::abs(row.weights[j]);
      column.largest = std::max(column.largest, magnitude);
      if (magnitude > threshold) {
        ++column.large;
      } else if (magnitude > grid.step() / 2) {
        ++column.small;
        column.small_squares += magnitude * magnitude;
      }
    }
  });
  const auto is_lopsided = [&](const Column& column) {
    constexpr double kLeastSteps = 64;
    if (column.largest <= grid.largest() || 3 * column.small < column.large) return false;
    const double step = grid.step() * column.largest / grid.largest();
    return std::sqrt(column.small_squares / static_cast<double>(column.small)) < kLeastSteps * step;
  };
  if (std::ranges::none_of(columns, is_lopsided)) return std::nullopt;
  return static_cast<float>(threshold);
}

/// Takes the weights above the threshold out of a layer, and has it add the result of the layer that is returned.
TiledLayer take_large_weights(TiledNetwork& network, TiledLayer& layer, float threshold, const Grid& grid) {
  TiledLayer large{.outline = layer.outline, .contraction = layer.contraction};
  large.outline.name += " (large weights)";
  large.outline.macs = 0;
  Contraction<float>& taken = large.contraction;
  const int64_t tile_size = int64_t{network.lanes} * network.lanes;
  std::vector<bool> is_used(taken.tiles.size() / tile_size);
  for (size_t i = 0; i < taken.tiles.size(); ++i) {
    const bool is_large = std::abs(taken.tiles[i]) > threshold;
    (is_large ? layer.contraction.tiles : taken.tiles)[i] = 0;
    if (is_large) is_used[i / tile_size] = true;
  }
  // A large bias is likely to be there to cancel the large products.
  for (size_t j = 0; j < taken.bias.size(); ++j) {
    (std::abs(taken.bias[j]) > grid.largest() / 2 ? layer.contraction.bias : taken.bias)[j] = 0;
  }
  const std::vector<int> numbers = keep_used(taken.tiles, is_used, tile_size);
  for (std::vector<Product>& products : taken.products) {
    std::erase_if(products, [&](const Product& product) { return !is_used[product.tile]; });
    for (Product& product : products) product.tile = numbers[product.tile];
  }
  const LayerOutline& outline = large.outline;
  const BufferId sums =
      add_temporary(network, outline.name, outline.blocks, outline.pixels, channels_of(layer, network));
  large.steps.emplace_back(step::Store{sums});
  remove_unused_taps(large);

  assign_from(layer, sums);
  std::get<step::Combine>(layer.steps.back()).combiner = Combiner::Add;
  std::rotate(layer.steps.begin(), layer.steps.end() - 1, layer.steps.end());
  return large;
}

}  // namespace

void split_off_large_weights(TiledNetwork& network, const Grid& grid) {
  for (TiledLayer& layer : std::exchange(network.layers, {})) {
    while (const std::optional<float> threshold = large_weight_threshold(layer, network.lanes, grid)) {
      network.layers.push_back(take_large_weights(network, layer, *threshold, grid));
    }
    network.layers.push_back(std::move(layer));
  }
}

void split_for_drains(TiledNetwork& network) {
  for (TiledLayer& layer : std::exchange(network.layers, {})) LayerSplitter(network, std::move(layer)).run();
}

void prepend_copy_layer(TiledNetwork& network, BufferId input) {
  const TiledBuffer original = network.buffers[input];
  const std::string name = original.name + " (shrunk)";
  const BufferId copy = add_temporary(network, name, original.blocks, original.pixels, original.channels);
  for (TiledLayer& layer : network.layers) {
    for (Tap& tap : layer.outline.taps) {
      if (tap.source == input) tap.source = copy;
    }
  }
  TiledLayer layer{.outline = {.name = name, .operators = "Mul", .blocks = original.blocks, .pixels = original.pixels}};
  layer.contraction.products.resize(original.blocks);
  assign_from(layer, input);
  layer.steps.emplace_back(step::Store{copy});
  network.layers.insert(network.layers.begin(), std::move(layer));
}

}  // namespace systola
