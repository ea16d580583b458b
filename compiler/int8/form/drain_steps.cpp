#include "compiler/int8/form/drain_steps.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "compiler/int8/form/stage_sums.h"

namespace systola::int8 {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Until the drain is finished, it has numbers only for the lanes that hold channels.
size_t channels_of(const Stage& stage) { return stage.gain.size(); }

bool is_uniform(const LaneValues& values, const Stage& stage) {
  return llvm::all_equal(std::span(values).first(channels_of(stage)));
}

bool is_unbounded(const Stage& stage) { return all_equal(stage.low, -kInfinity) && all_equal(stage.high, kInfinity); }

/// Whether y is v.
bool hands_on_value(const Stage& stage) {
  return !stage.curve && is_unbounded(stage) && all_equal(stage.positive, 1) && all_equal(stage.negative, 1) &&
         all_equal(stage.intercept, 0);
}

/// Moves the intercepts into the bias, so that y passes zero where v does. False if some lane bends elsewhere.
bool remove_intercepts(Stage& stage) {
  for (size_t lane = 0; lane < channels_of(stage); ++lane) {
    if (stage.intercept[lane] == 0) continue;
    if (stage.positive[lane] != stage.negative[lane] || stage.positive[lane] == 0) return false;
    stage.bias[lane] += stage.intercept[lane] / stage.positive[lane];
    stage.intercept[lane] = 0;
  }
  return true;
}

/// An operand fixes the unit of v, and a line of the table rises by at most two words for each such unit. That suits
/// only the curves whose results are about as large as their arguments.
bool may_follow_addition(op::UnaryFunction function) {
  using enum op::UnaryFunction;
  return llvm::is_contained({Silu, Gelu, GeluTanh, HardSwish, Mish, Elu, Softplus}, function);
}

}  // namespace

void reset_drain(Stage& stage, int channels) {
  stage.gain = stage.positive = stage.negative = LaneValues(channels, 1);
  stage.bias = stage.intercept = LaneValues(channels, 0);
  stage.low.assign(channels, -kInfinity);
  stage.high.assign(channels, kInfinity);
}

void finish_drain(Stage& stage, int lanes) {
  const int64_t all = int64_t{stage.outline.blocks} * lanes;
  for (LaneValues* values : {&stage.gain, &stage.positive, &stage.negative}) values->resize(all, values->back());
  for (LaneValues* values : {&stage.bias, &stage.intercept, &stage.low, &stage.high}) values->resize(all, 0);
}

bool is_affine(const Stage& stage) { return stage.combination == Combination::None && hands_on_value(stage); }

bool is_bare(const Stage& stage) { return is_affine(stage) && all_equal(stage.gain, 1) && all_equal(stage.bias, 0); }

bool filter_operands(Stage& stage, int lanes) {
  if (stage.work != Work::Filter || stage.combination != Combination::Add) return false;
  // Weights are rounded to a digit, which only keeps their ratio if they are alike.
  if (llvm::any_of(stage.gain, [](float gain) { return std::abs(gain) != 1; })) return false;
  if (llvm::any_of(stage.weights, [](float weight) { return weight != 0 && std::abs(weight) != 1; })) return false;
  LaneValues weights = stage.gain;
  weights.resize(stage.products.size() * lanes);
  add_filter_products(stage, std::exchange(stage.operands, {}), weights, lanes);
  stage.combination = Combination::None;
  return true;
}

bool absorb(Stage& stage, const step::Affine& affine) {
  if (stage.curve && (!is_uniform(affine.scale, stage) || !is_uniform(affine.offset, stage))) return false;
  const bool joins_gain = stage.combination != Combination::Add && hands_on_value(stage);
  if (stage.curve) {
    stage.curve->outer *= affine.scale[0];
    stage.curve->offset = stage.curve->offset * affine.scale[0] + affine.offset[0];
  }
  for (size_t lane = 0; lane < channels_of(stage); ++lane) {
    const float scale = affine.scale[lane];
    const auto image = [&](float value) { return (scale == 0 ? 0 : value * scale) + affine.offset[lane]; };
    if (joins_gain) {
      stage.gain[lane] *= scale;
      stage.bias[lane] = image(stage.bias[lane]);
      continue;
    }
    if (!stage.curve) {
      stage.positive[lane] *= scale;
      stage.negative[lane] *= scale;
      stage.intercept[lane] = image(stage.intercept[lane]);
    }
    const float low = image(stage.low[lane]);
    const float high = image(stage.high[lane]);
    stage.low[lane] = std::min(low, high);
    stage.high[lane] = std::max(low, high);
  }
  return true;
}

bool absorb(Stage& stage, const step::Clamp& clamp) {
  for (size_t lane = 0; lane < channels_of(stage); ++lane) {
    for (float* bound : {&stage.low[lane], &stage.high[lane]}) {
      *bound = std::min(std::max(*bound, clamp.low[lane]), clamp.high[lane]);
    }
  }
  return true;
}

bool absorb(Stage& stage, const step::Slope& slope) {
  // Only a function that never falls can change places with the bounds.
  const bool falls = llvm::any_of(slope.slope, [](float value) { return value < 0; });
  if (stage.curve || (falls && !is_unbounded(stage)) || !remove_intercepts(stage)) return false;
  for (size_t lane = 0; lane < channels_of(stage); ++lane) {
    const float factor = slope.slope[lane];
    if (stage.positive[lane] < 0) stage.positive[lane] *= factor;
    if (stage.negative[lane] > 0) stage.negative[lane] *= factor;
    for (float* bound : {&stage.low[lane], &stage.high[lane]}) {
      if (*bound < 0 && std::isfinite(*bound)) *bound *= factor;
    }
  }
  return true;
}

bool absorb(Stage& stage, const step::Curve& curve) {
  const bool is_one_line = stage.positive == stage.negative && is_uniform(stage.positive, stage);
  if (stage.combination == Combination::Multiply) return false;
  if (stage.combination == Combination::Add && !may_follow_addition(curve.function.function)) return false;
  if (stage.curve || !is_one_line || !is_unbounded(stage) || !remove_intercepts(stage)) return false;
  stage.curve = StageCurve{curve.function, stage.positive[0]};
  stage.positive = stage.negative = LaneValues(channels_of(stage), 1);
  return true;
}

bool absorb(Stage& stage, const step::Combine& combine) {
  const bool adds = combine.combiner == step::Combiner::Add;
  // The sums of a maximum have an offset, which is a bias too.
  const bool has_bias = !all_equal(stage.bias, 0) || stage.work == Work::Maximum || stage.work == Work::LaneMaximum;
  if (!is_affine(stage) || (!adds && has_bias)) return false;
  stage.combination = adds ? Combination::Add : Combination::Multiply;
  stage.operands = combine.sources;
  // The drain cannot scale its operand, so the sum is divided first, and the total multiplied.
  for (size_t lane = 0; !combine.scale.empty() && lane < channels_of(stage); ++lane) {
    stage.gain[lane] /= combine.scale[lane];
    stage.bias[lane] /= combine.scale[lane];
    stage.positive[lane] = stage.negative[lane] = combine.scale[lane];
  }
  return true;
}

}  // namespace systola::int8
