#include "compiler/int8/calibrate/bounds.h"

#include <algorithm>

#include "compiler/int8/reference/evaluate_stages.h"
#include "compiler/ir/tables.h"
#include "support/widest_vectors.h"

namespace systola::int8 {
namespace {

/// Stands for infinity among floats that may be multiplied by zero.
constexpr float kVast = 1e25F;

/// Adds what `count` rows of weights can make of their inputs.
SYSTOLA_WIDEST_VECTORS void add_rows(const float* weights, int lanes, const Interval* inputs, int visits,
                                     float* __restrict lows, float* __restrict highs) {
  for (int i = 0; i < lanes; ++i, weights += lanes) {
    const auto low = static_cast<float>(std::clamp<double>(inputs[i].low * visits, -kVast, 0));
    const auto high = static_cast<float>(std::clamp<double>(inputs[i].high * visits, 0, kVast));
    for (int j = 0; j < lanes; ++j) {
      lows[j] += std::min(weights[j] * low, weights[j] * high);
      highs[j] += std::max(weights[j] * low, weights[j] * high);
    }
  }
}

/// Any product may be absent at some pixel, as it is in the padding.
std::vector<Interval> sum_bounds(const StageNetwork& network, const Stage& stage, int block,
                                 const std::vector<int>& visits, const PerLane<Interval>& bounds) {
  const int64_t lanes = network.lanes;
  if (stage.work == Work::ComputedTiles) return std::vector(lanes, kEverything);
  const bool is_maximum = stage.work == Work::Maximum || stage.work == Work::LaneMaximum;
  std::vector<Interval> sums(lanes, is_maximum ? kNothing : Interval());
  std::vector<float> lows(lanes);
  std::vector<float> highs(lanes);
  for (const auto& [source, tile] : stage.products[block]) {
    const Interval* inputs = &bounds[stage.outline.taps[source.tap].source][source.block * lanes];
    if (stage.work == Work::Tiles) {
      add_rows(&stage.weights[tile * lanes * lanes], network.lanes, inputs, visits[source.tap], lows.data(),
               highs.data());
      continue;
    }
    Interval any = kNothing;
    for (int j = 0; j < lanes; ++j) any = any.hull(inputs[j]);
    for (int j = 0; j < lanes; ++j) {
      sums[j] = is_maximum ? sums[j].hull(stage.work == Work::Maximum ? inputs[j] : any)
                           : sums[j] + inputs[j].hull({}) * (stage.weights[tile * lanes + j] * visits[source.tap]);
    }
  }
  for (int j = 0; j < lanes && stage.work == Work::Tiles; ++j) {
    sums[j] = {lows[j] > -kEnormous ? lows[j] : -kUnbounded, highs[j] < kEnormous ? highs[j] : kUnbounded};
  }
  return sums;
}

Interval function_bounds(const op::Unary& unary, const Interval& x) {
  using enum op::UnaryFunction;
  constexpr double kDeepestDip = -0.375;
  const auto at = [&](double value) -> double {
    return evaluate(unary, static_cast<float>(std::clamp<double>(value, -kEnormous, kEnormous)));
  };
  const auto between = [](double a, double b) {
    return std::isnan(a) || std::isnan(b) ? kEverything : Interval{std::min(a, b), std::max(a, b)};
  };
  switch (unary.function) {
    case Sigmoid:
    case Tanh:
    case Softplus:
    case Exp:
    case Erf:
    case Atan: return between(at(x.low), at(x.high));
    case Elu: return between(at(x.low), at(x.high)).hull({});
    case Sqrt:
    case InverseSqrt:
    case Log: return between(at(std::max(x.low, 0.0)), at(std::max(x.high, 0.0)));
    case Reciprocal: return x.low >= 0 ? between(at(std::abs(x.low)), at(x.high)) : kEverything;
    case HardSwish:
    case Silu:
    case Mish:
    case Gelu:
    case GeluTanh: return {kDeepestDip, std::max(x.high, 0.0)};
    case Sin:
    case Cos: return {-1, 1};
    default: return kEverything;
  }
}

Interval result_bounds(const Stage& stage, int lane, const Interval& v) {
  const Interval limits{stage.low[lane], stage.high[lane]};
  if (const auto& curve = stage.curve) {
    return (function_bounds(curve->function, v * curve->inner) * curve->outer + curve->offset).within(limits);
  }
  Interval y = kNothing;
  if (v.low < 0) y = v.within({-kUnbounded, 0}) * stage.negative[lane];
  if (v.high >= 0) y = y.hull(v.within({0, kUnbounded}) * stage.positive[lane]);
  return (y + stage.intercept[lane]).within(limits);
}

}  // namespace

std::set<BufferId> product_sources(const Stage& stage) {
  std::set<BufferId> sources;
  for (const std::vector<Product>& products : stage.products) {
    for (const Product& product : products) sources.insert(stage.outline.taps[product.source.tap].source);
  }
  return sources;
}

int64_t pair_count(const Tap& tap) {
  int64_t count = 0;
  for (const Run& run : tap.runs) count += run.count;
  return count;
}

std::vector<int> most_visits(const LayerOutline& outline) {
  std::vector<int> most;
  std::vector<int> visits(outline.pixels);
  for (const Tap& tap : outline.taps) {
    int& own = most.emplace_back(1);
    for_each_pixel_pair(tap, [&](int64_t, int64_t out) { own = std::max(own, ++visits[out]); });
    for_each_pixel_pair(tap, [&](int64_t, int64_t out) { visits[out] = 0; });
  }
  return most;
}

Interval value_range(const StageNetwork& network, const Stage& stage, int lane, const Interval& sum,
                     const PerLane<Interval>& buffers) {
  Interval v = sum * stage.gain[lane];
  const Source operand = stage.combination == Combination::None ? Source() : stage.operands[lane / network.lanes];
  if (operand.tap >= 0) {
    const Interval& x =
        buffers[stage.outline.taps[operand.tap].source][operand.block * network.lanes + lane % network.lanes];
    v = stage.combination == Combination::Add ? v + x : v * x;
  }
  return v + stage.bias[lane];
}

PerLane<Interval> prove_bounds(const StageNetwork& network, const std::vector<Interval>& inputs) {
  PerLane<Interval> bounds;
  for (const TiledBuffer& buffer : network.buffers) {
    std::vector<Interval>& own = bounds.emplace_back(static_cast<size_t>(buffer.blocks) * network.lanes);
    if (buffer.kind != BufferKind::Constant) continue;
    for_each_value(buffer, network.lanes, [&](size_t lane, size_t index) {
      own[lane] = own[lane].hull({buffer.values[index], buffer.values[index]});
    });
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    const BufferId buffer = network.inputs[index].buffer;
    std::fill_n(bounds[buffer].begin(), network.buffers[buffer].channels, inputs[index]);
  }
  const auto loosen = [](const Interval& range) {
    return Interval{range.low > -kEnormous / 2 ? std::min<double>(range.low, kEnormous) : -kUnbounded,
                    range.high < kEnormous / 2 ? std::max<double>(range.high, -kEnormous) : kUnbounded};
  };
  for (const Stage& stage : network.stages) {
    const std::vector<int> visits = most_visits(stage.outline);
    for (int block = 0; block < stage.outline.blocks; ++block) {
      const std::vector<Interval> sums = sum_bounds(network, stage, block, visits, bounds);
      for (int j = 0, lane = block * network.lanes; j < network.lanes; ++j, ++lane) {
        const Interval v = loosen(value_range(network, stage, lane, loosen(sums[j]), bounds));
        bounds[stage.result][lane] = loosen(result_bounds(stage, lane, v));
      }
    }
  }
  return bounds;
}

}  // namespace systola::int8
