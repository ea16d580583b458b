#include "compiler/int8/calibrate/observations.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "support/widest_vectors.h"

namespace systola::int8 {
namespace {

/// Masks lie below the first, and nothing else may come lower than the second, or they are ordinary values after all.
constexpr float kHighestMask = -1000;
constexpr float kLowestBesideMasks = -250;

/// What one block of one sample holds, lane by lane.
struct BlockSummary {
  explicit BlockSummary(int lanes)
      : lowest(lanes, kEnormous),
        low(lowest),
        high(lanes, -kEnormous),
        total(lanes),
        nonzero(lanes),
        count(lanes),
        crowd_above(lanes),
        crowd_below(lanes) {}

  std::vector<float> lowest, low, high, total, nonzero, count, crowd_above, crowd_below;
};

SYSTOLA_WIDEST_VECTORS void find_extremes(const float* values, int64_t pixels, int lanes, float* __restrict low,
                                          float* __restrict high) {
  for (int64_t pixel = 0; pixel < pixels; ++pixel, values += lanes) {
    for (int j = 0; j < lanes; ++j) {
      low[j] = std::min(low[j], values[j]);
      high[j] = std::max(high[j], values[j]);
    }
  }
}

/// Counts only the values above `floor` and below what is enormous.
SYSTOLA_WIDEST_VECTORS void summarise(const float* values, int64_t pixels, int lanes, float floor,
                                      float* __restrict low, float* __restrict high, float* __restrict total,
                                      float* __restrict nonzero, float* __restrict count) {
  for (int64_t pixel = 0; pixel < pixels; ++pixel, values += lanes) {
    for (int j = 0; j < lanes; ++j) {
      const float x = values[j];
      const bool counts = (x > floor) & (x < kEnormous / 2);
      low[j] = std::min(low[j], counts ? x : kEnormous);
      high[j] = std::max(high[j], counts ? x : -kEnormous);
      total[j] += counts ? x : 0;
      nonzero[j] += counts & (x != 0) ? 1.0F : 0.0F;
      count[j] += counts ? 1.0F : 0.0F;
    }
  }
}

/// A value counts as the eighth power of its share of the peak.
SYSTOLA_WIDEST_VECTORS void count_crowds(const float* values, int64_t pixels, int lanes, const float* to_low,
                                         const float* to_high, float* __restrict below, float* __restrict above) {
  const auto weigh = [](float share) {
    constexpr float kLeastShare = 0.01F;
    share = std::min(std::max(share, kLeastShare), 1.0F);
    share *= share;
    share *= share;
    return share * share;
  };
  for (int64_t pixel = 0; pixel < pixels; ++pixel, values += lanes) {
    for (int j = 0; j < lanes; ++j) {
      below[j] += weigh(values[j] * to_low[j]);
      above[j] += weigh(values[j] * to_high[j]);
    }
  }
}

std::vector<float> reciprocals(std::vector<float> values) {
  for (float& value : values) value = value == 0 ? 0 : 1 / value;
  return values;
}

bool are_bytes(const Table& values, const Interval& bounds) {
  constexpr double kSlackSteps = 1e-3;
  const auto is_a_step = [&](double value) {
    const double steps = (value - bounds.low) * 255 / bounds.span();
    return std::abs(steps - std::rint(steps)) < kSlackSteps;
  };
  return bounds.limit(0) == 0 && is_a_step(0) && std::ranges::all_of(values, is_a_step);
}

bool is_exponential(const Stage& stage) {
  return stage.curve && stage.curve->function.function == op::UnaryFunction::Exp;
}

}  // namespace

std::vector<bool> find_maskable(const StageNetwork& network) {
  std::vector<bool> maskable;
  for (const TiledBuffer& buffer : network.buffers) maskable.push_back(buffer.kind != BufferKind::Output);
  for (auto stage = network.stages.rbegin(); stage != network.stages.rend(); ++stage) {
    const bool passes_on = !stage->curve && maskable[stage->result] && stage->combination != Combination::Multiply;
    const bool is_maximum = stage->work == Work::Maximum || stage->work == Work::LaneMaximum;
    const auto forbid = [&](const Source& source) { maskable[stage->outline.taps[source.tap].source] = false; };
    if (!(is_maximum && passes_on) && !(stage->work == Work::Filter && is_exponential(*stage))) {
      for (const std::vector<Product>& products : stage->products) {
        for (const Product& product : products) forbid(product.source);
      }
    }
    for (const ComputedTile& tile : stage->computed_tiles) maskable[tile.buffer] = false;
    for (const Source& operand : stage->operands) {
      if (operand.tap >= 0 && !passes_on) forbid(operand);
    }
  }
  return maskable;
}

void Tail::add(const Peak& peak) {
  peaks.insert(std::ranges::upper_bound(peaks, peak.value, std::greater(), &Peak::value), peak);
  if (peaks.size() > kPeaks) peaks.pop_back();
}

Observer::Observer(const StageNetwork& network, std::vector<std::optional<Interval>> filled_bounds)
    : network_(network), may_hold_masks_(find_maskable(network)) {
  for (const TiledBuffer& buffer : network.buffers) {
    seen_.buffers.emplace_back(static_cast<size_t>(buffer.blocks) * network.lanes);
    lowest_.emplace_back(seen_.buffers.back().size(), kEnormous);
  }
  seen_.filled_bounds = std::move(filled_bounds);
  for (const auto& bounds : seen_.filled_bounds) seen_.is_bytes.push_back(bounds && bounds->span() > 0);
  for (const Stage& stage : network.stages) seen_.sums.emplace_back(stage.gain.size(), kNothing);
}

void Observer::see_buffer(BufferId buffer, const Table& values) {
  const int lanes = network_.lanes;
  const int pixels = network_.buffers[buffer].pixels;
  const bool may_hold_masks = may_hold_masks_[buffer];
  if (seen_.is_bytes[buffer]) seen_.is_bytes[buffer] = are_bytes(values, seen_.filled_bounds[buffer].value());
  for (int block = 0; block < network_.buffers[buffer].blocks; ++block) {
    const float* first = &values[vector_at(network_, buffer, block, 0)];
    BlockSummary own(lanes);
    if (may_hold_masks) find_extremes(first, pixels, lanes, own.lowest.data(), std::vector(own.high).data());
    summarise(first, pixels, lanes, may_hold_masks ? kHighestMask : -kEnormous / 2, own.low.data(), own.high.data(),
              own.total.data(), own.nonzero.data(), own.count.data());
    count_crowds(first, pixels, lanes, reciprocals(own.low).data(), reciprocals(own.high).data(),
                 own.crowd_below.data(), own.crowd_above.data());
    for (int j = 0, lane = block * lanes; j < lanes; ++j, ++lane) {
      lowest_[buffer][lane] = std::min(lowest_[buffer][lane], own.lowest[j]);
      if (own.count[j] == 0) continue;
      LaneObservation& seen = seen_.buffers[buffer][lane];
      seen.above.add({own.high[j], own.crowd_above[j]});
      seen.below.add({-own.low[j], own.crowd_below[j]});
      seen.total += own.total[j];
      seen.nonzero += own.nonzero[j];
      seen.count += own.count[j];
    }
  }
}

void Observer::see_sums(int stage, const Table& sums) {
  const int lanes = network_.lanes;
  const LayerOutline& outline = network_.stages[stage].outline;
  for (int block = 0; block < outline.blocks; ++block) {
    std::vector<float> low(lanes, kEnormous);
    std::vector<float> high(lanes, -kEnormous);
    find_extremes(&sums[int64_t{block} * outline.pixels * lanes], outline.pixels, lanes, low.data(), high.data());
    for (int j = 0; j < lanes; ++j) {
      Interval& range = seen_.sums[stage][block * lanes + j];
      range = range.hull(Interval{low[j], high[j]}.within({-kEnormous, kEnormous}));
    }
  }
}

Observations Observer::finish(int64_t samples) {
  seen_.samples = samples;
  for (std::vector<Interval>& sums : seen_.sums) {
    for (Interval& sum : sums) sum = sum.low <= sum.high ? sum : Interval();
  }
  for (size_t buffer = 0; buffer < seen_.buffers.size(); ++buffer) {
    std::vector<LaneObservation>& lanes = seen_.buffers[buffer];
    Interval range;
    for (const LaneObservation& lane : lanes) range = range.hull(lane.range());
    const bool has_deep = std::ranges::any_of(lowest_[buffer], [](float value) { return value <= kHighestMask; });
    // An input that was all zero is a mask that these samples happen not to use.
    const bool is_idle = network_.buffers[buffer].kind == BufferKind::Input && range.span() == 0;
    seen_.has_masks.push_back(may_hold_masks_[buffer] && range.low > kLowestBesideMasks && (has_deep || is_idle));
    for (size_t lane = 0; lane < lanes.size() && !seen_.has_masks.back(); ++lane) {
      const float lowest = lowest_[buffer][lane];
      if (lowest > kHighestMask || lowest < -kEnormous / 2) continue;
      lanes[lane].below.add({-lowest});
      lanes[lane].above.add({lowest});
      ++lanes[lane].count;
    }
  }
  for (const Stage& stage : network_.stages) {
    for (const Source& operand : stage.operands) {
      if (operand.tap >= 0 && seen_.has_masks[stage.outline.taps[operand.tap].source]) {
        seen_.has_masks[stage.result] = true;
      }
    }
  }
  return std::move(seen_);
}

}  // namespace systola::int8
