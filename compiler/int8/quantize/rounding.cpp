#include "compiler/int8/quantize/rounding.h"

#include <algorithm>
#include <cmath>

#include "support/widest_vectors.h"

namespace systola::int8 {
namespace {

/// The errors of all later slabs of rows reach a slab in one product of matrices.
constexpr int kSlabRows = 24;
constexpr float kFurthestSteps = 2;

/// Rounds one row of weights, after adding what `errors` holds, and leaves its own errors there.
SYSTOLA_WIDEST_VECTORS void round_row(float* __restrict weights, float* __restrict errors, const float* steps,
                                      const float* inverse_steps, float scale, int columns) {
  const float inverse_scale = 1 / scale;
  for (int j = 0; j < columns; ++j) {
    const float to_levels = scale * inverse_steps[j];
    const float moved = std::min(std::max(errors[j] * to_levels, -kFurthestSteps), kFurthestSteps);
    const float level = std::min(std::max(weights[j] * to_levels + moved, -127.0F), 127.0F);
    const float rounded = std::rint(level) * steps[j] * inverse_scale;
    errors[j] = weights[j] - rounded;
    weights[j] = rounded;
  }
}

/// Babai's nearest plane: from the last weight to the first, each makes up for the errors so far.
void round_group(const ColumnGroup& group, const std::vector<float>& scales, const std::vector<float>& steps,
                 std::vector<float>& weights) {
  const auto columns = static_cast<int>(steps.size());
  std::vector<float> inverse_steps = steps;
  for (float& step : inverse_steps) step = step > 0 ? 1 / step : 0;
  std::vector<float> errors(steps.size() * group.size);
  const auto row = [&](int64_t k) { return errors.data() + k * columns; };
  const auto take_on = [&](int64_t first, int count, int from, int to) {
    if (from == to) return;
    multiply({&group.shares[first * group.size + from], count, to - from, group.size}, {row(from), to - from, columns},
             row(first), 1);
  };
  for (int end = group.size; end > 0; end -= kSlabRows) {
    const int begin = std::max(end - kSlabRows, 0);
    take_on(begin, end - begin, end, group.size);
    for (int k = end; k-- > begin;) {
      add_weighted_rows({row(k + 1), end - k - 1, columns}, &group.shares[int64_t{k} * group.size + k] + 1, row(k));
      round_row(&weights[int64_t{group.first + k} * columns], row(k), steps.data(), inverse_steps.data(),
                scales[group.first + k], columns);
    }
  }
}

}  // namespace

std::vector<float> steer_weights(const StageContext& context, const SumFormat& sums) {
  const StageCorrelations& correlations = context.calibration.correlations[context.index];
  const bool is_exact = std::ranges::all_of(sums.lanes, &LaneSum::is_exact);
  if (correlations.panels.empty() || sums.has_wide_weights || is_exact) return {};
  const Stage& stage = context.stage();
  const int64_t lanes = context.network.lanes;
  std::vector<float> steered = stage.weights;
  for (size_t index = 0; index < correlations.panels.size(); ++index) {
    const Panel& panel = correlations.panels[index];
    if (correlations.groups[index].empty()) continue;
    std::vector<float> scales;
    for (const Strip& strip : panel.strips) {
      const float* own = &context.buffers[strip.buffer].scales[strip.block * lanes];
      scales.insert(scales.end(), own, own + strip.width);
    }
    std::vector<float> steps;
    for (const int block : panel.blocks) {
      for (int j = 0; j < lanes; ++j) steps.push_back(static_cast<float>(sums.step(block * lanes + j)));
    }
    std::vector<float> weights = panel_weights(context.network, stage, panel, {});
    for (const ColumnGroup& group : correlations.groups[index]) round_group(group, scales, steps, weights);

    for (size_t block = 0; block < panel.blocks.size(); ++block) {
      for (size_t strip = 0; strip < panel.strips.size(); ++strip) {
        const int tile = stage.products[panel.blocks[block]][panel.product(block, strip)].tile;
        for (int i = 0; i < panel.strips[strip].width; ++i) {
          std::copy_n(&weights[(panel.strips[strip].first_column + i) * steps.size() + block * lanes], lanes,
                      &steered[(tile * lanes + i) * lanes]);
        }
      }
    }
  }
  return steered;
}

}  // namespace systola::int8
