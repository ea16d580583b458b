#include "compiler/quantize/simd/stock_sums.h"

namespace systola {
namespace {

/// Weights that lose less than this to rounding are not worth a pass to undo a gain.
constexpr double kNegligibleLoss = 0.004;

class SumQuantizer {
 public:
  explicit SumQuantizer(const LayerContext& context)
      : context_(context),
        grid_(context.target.types.activation),
        columns_(summarize_columns(context.layer, context.target.array_size, context.scales)) {
    // A residual then needs no pass to make room for it.
    LaneValues range = context.stages[0];
    const std::vector<Step>& steps = context.layer.steps;
    for (size_t index = 0; index < steps.size(); ++index) {
      const step::Combine* add = as_combine(steps[index], step::Combiner::Add);
      if (add == nullptr) break;
      range = larger(range, context.stages[index + 1]);
      const LaneValues scale = magnitudes(context.operand_scale(*add));
      if (residual_.empty()) residual_ = scale;
      residual_ = per_lane(scale.size(), [&](size_t j) { return residual_[j] > 0 ? residual_[j] : scale[j]; });
    }
    tightest_ = times(larger(range, columns_.largest), 1 / grid_.largest());
  }

  StockSums run() const {
    const size_t width = context_.width();
    const LaneValues fitted = per_lane(width, [this](size_t j) { return fitted_scale(j); });
    if (context_.ranges.are_measured) return rounded(fitted);
    const auto is_plain = [&](size_t j) { return tightest_[j] <= 1 + Grid::kSlack; };
    StockSums plain = rounded(per_lane(width, [&](size_t j) { return is_plain(j) ? 1 : fitted[j]; }));
    const auto cannot_gain = [&](size_t j) {
      return columns_.largest[j] == 0 || (fitted[j] > 0.5 && !columns_.is_uniform(j));
    };
    if (plain.weights.loss <= kNegligibleLoss || all_lanes(width, cannot_gain)) return plain;
    StockSums gained = rounded(per_lane(width, [&](size_t j) { return cannot_gain(j) ? plain.scale[j] : fitted[j]; }));
    return gained.weights.loss < plain.weights.loss / 2 ? std::move(gained) : std::move(plain);
  }

 private:
  /// A scale just above the tightest, at which the constant that matters most is exact.
  double fitted_scale(size_t j) const {
    const double tightest = tightest_[j];
    const bool is_sum = columns_.largest[j] > 0 && !columns_.is_copy(j);
    const double unit = columns_.is_uniform(j) ? columns_.largest[j] : (residual_.empty() ? 0 : residual_[j]);
    if (unit == 0 || !(context_.ranges.are_measured || columns_.is_uniform(j))) {
      return may_end_at_one() && tightest < 1 ? std::max(grid_.above(tightest), grid_.step()) : tightest;
    }
    if (!is_sum && unit >= tightest * (1 - Grid::kSlack) && unit <= tightest * grid_.largest()) return unit;
    const double factor = grid_.below(unit / tightest);
    if (factor > 0) return unit / factor;
    // An average too long for the grid would vanish, which is worse than less headroom.
    const bool is_average =
        is_sum && columns_.is_uniform(j) && context_.layer.contraction.bias[j] == 0 && residual_.empty();
    return is_average ? unit / grid_.step() : tightest;
  }

  /// Whether the scale itself is likely to be the factor of a later pass.
  bool may_end_at_one() const {
    return std::ranges::any_of(context_.layer.steps, [&](const Step& step) {
      const auto* store = std::get_if<step::Store>(&step);
      return store != nullptr && context_.plans[store->buffer].is_fixed;
    });
  }

  StockSums rounded(const LaneValues& scale) const {
    RoundedWeights weights =
        round_weights(context_.layer, context_.target.array_size, context_.scales, scale, context_.ranges.means, grid_);
    const LaneValues& bias = context_.layer.contraction.bias;
    for (size_t j = 0; j < bias.size(); ++j) {
      weights.contraction.bias[j] = grid_.scalar(static_cast<double>(bias[j]) / scale[j] + weights.drift[j]);
    }
    return {std::move(weights), scale};
  }

  const LayerContext& context_;
  Grid grid_;
  Columns columns_;
  LaneValues residual_;  ///< the scale of what is added first to each lane; may be empty
  LaneValues tightest_;
};

}  // namespace

StockSums quantize_stock_sums(const LayerContext& context) { return SumQuantizer(context).run(); }

}  // namespace systola
