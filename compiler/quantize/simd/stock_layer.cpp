#include <limits>
#include <utility>

#include "compiler/quantize/layer_context.h"
#include "compiler/quantize/simd/stock_curves.h"
#include "compiler/quantize/simd/stock_sums.h"
#include "support/error.h"

namespace systola {
namespace {

/// A pass that only shrinks must save this much relative error. It takes four times as long on Tensil's hardware.
constexpr double kShrinkGain = 0.001;
constexpr double kShrinkGainOnTensil = 0.002;
/// More planes than this save few passes, and leave the scheduler small pieces.
constexpr int kMostPlanes = 9;
constexpr int kLeastPlaneDepth = 64;

/// Follows the running value through the steps: the plane that it is in, and its scale.
class StockLayerBuilder {
 public:
  explicit StockLayerBuilder(const LayerContext& context)
      : context_(context),
        steps_(context.layer.steps),
        grid_(context.target.types.activation),
        width_(context.width()),
        actions_(result_.layer, grid_) {}

  QuantizedLayer run() {
    if (!context_.layer.contraction.empty()) {
      StockSums sums = quantize_stock_sums(context_);
      result_.layer.contraction = std::move(sums.weights.contraction);
      result_.weight_loss = sums.weights.loss;
      scale_ = std::move(sums.scale);
    }
    for (; index_ < steps_.size(); ++index_) std::visit([this](const auto& step) { append(step); }, steps_[index_]);
    if (result_.layer.planes >= context_.target.accumulator_depth) {
      refuse("layer \"{}\" ({}) needs an accumulator_depth of at least {}, not {}", context_.layer.outline.name,
             context_.layer.outline.operators, result_.layer.planes + 1, context_.target.accumulator_depth);
    }
    return std::move(result_);
  }

 private:
  int scratch() const { return 1 - plane_; }
  Route in_place() const { return {plane_, plane_}; }
  bool is_measured() const { return context_.ranges.are_measured; }
  LaneValues everywhere(float value) const { return LaneValues(width_, value); }

  /// The smallest scale that holds the result of this step.
  LaneValues room() const { return times(context_.stages[index_ + 1], 1 / grid_.largest()); }

  /// An error matters neither when it is small beside the factor, nor when it cannot move any product by a step.
  LaneValues allowed_errors(const LaneValues& factors) const {
    return per_lane(width_, [&](size_t j) {
      if (std::cmp_greater_equal(j, context_.channels)) return std::numeric_limits<double>::infinity();
      return std::max(grid_.tolerance() * std::abs(factors[j]), grid_.step() / 2 / grid_.largest());
    });
  }

  void multiply(const LaneValues& factors, Route route) { actions_.multiply(factors, allowed_errors(factors), route); }

  /// Multiplies the model's value by `gain`, and leaves it at exactly `scale`.
  void rescale(const LaneValues& gain, const LaneValues& scale) {
    multiply(over(times(gain, scale_), scale), in_place());
    scale_ = scale;
  }

  /// The same, at a scale just above `least` that makes the factor exact.
  void rescale_above(const LaneValues& gain, const LaneValues& least) {
    rescale(gain, per_lane(width_, [&](size_t j) {
              const double unit = std::abs(gain[j]) * scale_[j];
              const double factor = grid_.below(unit / least[j]);
              return factor > 0 ? unit / factor : least[j];
            }));
  }

  void shrink_to(const LaneValues& least) {
    const auto fits = [&](size_t j) {
      return std::cmp_greater_equal(j, context_.channels) || scale_[j] >= least[j] * (1 - Grid::kSlack);
    };
    if (!all_lanes(width_, fits)) rescale_above(everywhere(1), larger(scale_, least));
  }

  /// Multiplies the model's value. With samples the scale takes up what it can, and a Store that is near gets its
  /// shrinking from the same pass.
  void apply_gain(const LaneValues& gain) {
    if (!is_measured()) {
      rescale(gain, larger(everywhere(1), room()));
      return;
    }
    LaneValues least = larger(room(), magnitudes(times(gain, scale_)));
    size_t next = index_ + 1;
    while (std::holds_alternative<step::Clamp>(steps_[next])) ++next;
    if (const auto* store = std::get_if<step::Store>(&steps_[next])) {
      const ScalePlan& plan = context_.plans[store->buffer];
      if (!plan.is_fixed && shrinking_pays(plan, least)) least = larger(least, plan.scale);
    }
    rescale_above(gain, least);
  }

  bool shrinking_pays(const ScalePlan& plan, const LaneValues& scale) const {
    const double gain = context_.target.has(Capability::OverlappedUnits) ? kShrinkGain : kShrinkGainOnTensil;
    const auto fits = [&](size_t j) { return scale[j] >= plan.least[j] * (1 - Grid::kSlack); };
    return !all_lanes(context_.channels, fits) ||
           plan.noise(scale) - plan.noise(larger(scale, plan.scale)) > gain * gain;
  }

  void append(const step::Affine& affine) {
    if (all_equal(affine.scale, 1)) {
      shrink_to(room());
    } else {
      apply_gain(affine.scale);
    }
    if (!all_equal(affine.offset, 0)) actions_.apply(SimdOp::Add, over(affine.offset, scale_), in_place());
  }

  void append(const step::Clamp& clamp) {
    shrink_to(room());
    bound(SimdOp::Max, over(clamp.low, scale_), -1);
    bound(SimdOp::Min, over(clamp.high, scale_), 1);
  }

  /// A bound beyond the type's range changes nothing.
  void bound(SimdOp op, const LaneValues& bounds, float direction) {
    const auto is_idle = [&](size_t j) { return bounds[j] * direction >= grid_.largest(); };
    if (!all_lanes(context_.channels, is_idle)) actions_.apply(op, bounds, in_place());
  }

  /// v + min(v, 0) * (slope - 1), or where that product could overflow, max(v, 0) + min(v, 0) * slope.
  void append(const step::Slope& step) {
    shrink_to(room());
    const LaneValues& slope = step.slope;
    const bool keeps_negatives = all_lanes(width_, [&](size_t j) { return slope[j] >= 0; });
    actions_.apply(SimdOp::Min, everywhere(0), {plane_, scratch()});
    if (!keeps_negatives) actions_.apply(SimdOp::Max, everywhere(0), in_place());
    const LaneValues factors = per_lane(width_, [&](size_t j) { return keeps_negatives ? slope[j] - 1 : slope[j]; });
    actions_.multiply(factors, allowed_errors(slope), {scratch(), plane_, true});
  }

  void append(const step::Curve& curve) {
    if (curve.function.function == op::UnaryFunction::HardSwish) {
      append_hard_swish();
      return;
    }
    const PiecewiseLinear fit = fit_piecewise_linear(curve.function, grid_);
    const LaneValues least = larger(room(), everywhere(static_cast<float>(working_range(fit) / grid_.largest())));
    shrink_to(least);
    // Idle lanes are worth no pass, but if they saturated the emulator would warn of it.
    for (size_t j = context_.channels; j < width_; ++j) scale_[j] = std::max(scale_[j], least[j]);
    const bool has_third_plane = context_.target.accumulator_depth > 3;
    scale_ = append_piecewise_linear(actions_, fit, scale_, {plane_, scratch()}, has_third_plane, grid_);
    plane_ = scratch();
  }

  /// v * clamp(v / 6 + 1/2, 0, 1) takes far fewer passes than its pieces would.
  void append_hard_swish() {
    const Route gate{scratch(), scratch()};
    multiply(times(scale_, 1.0 / 6), {plane_, scratch()});
    actions_.apply(SimdOp::Add, everywhere(0.5), gate);
    actions_.apply(SimdOp::Max, everywhere(0), gate);
    actions_.apply(SimdOp::Min, everywhere(1), gate);
    actions_.reduce(SimdOp::Multiply, plane_, {scratch()});
  }

  void append(const step::Combine& combine) {
    switch (combine.combiner) {
      case step::Combiner::Assign: append_assign(combine); break;
      case step::Combiner::Add: append_add(combine); break;
      case step::Combiner::Multiply: append_product(combine); break;
      default: append_extremes(combine.combiner);
    }
  }

  void append_assign(const step::Combine& combine) {
    actions_.fetch(combine.sources, plane_);
    scale_ = context_.operand_scale({.sources = combine.sources});
    if (!combine.scale.empty()) apply_gain(combine.scale);
  }

  void append_add(const step::Combine& combine) {
    shrink_to(room());
    const auto lanes = static_cast<size_t>(context_.target.array_size);
    const LaneValues factors = over(context_.operand_scale(combine), scale_);
    const auto is_direct = [&](size_t j) {
      return combine.sources[j / lanes].tap < 0 || grid_.nearest(factors[j]) == 1;
    };
    if (all_lanes(context_.channels, is_direct)) {
      actions_.fetch(combine.sources, plane_, true);
      return;
    }
    const std::vector<Reach> reach = reach_of(context_.layer.outline);
    const bool covers = std::ranges::all_of(combine.sources, [&](const Source& source) {
      return source.tap >= 0 && reach[source.tap].is_total && reach[source.tap].most == 1;
    });
    if (!covers) actions_.clear(scratch());
    actions_.fetch(combine.sources, scratch(), !covers);
    multiply(factors, {scratch(), plane_, true});
  }

  void append_product(const step::Combine& combine) {
    const LaneValues operand = context_.operand_scale(combine);
    shrink_to(over(room(), operand));
    actions_.combine(SimdOp::Multiply, combine.sources, context_.layer.outline, plane_, scratch());
    scale_ = times(scale_, operand);
  }

  /// Takes a whole row of Min or of Max steps, as many at a time as there are planes.
  void append_extremes(step::Combiner combiner) {
    std::vector<const step::Combine*> operands;
    LaneValues common = scale_;
    for (; as_combine(steps_[index_], combiner) != nullptr; ++index_) {
      operands.push_back(as_combine(steps_[index_], combiner));
      common = larger(common, context_.operand_scale(*operands.back()));
    }
    --index_;
    rescale(everywhere(1), common);
    const int planes = std::clamp(context_.target.accumulator_depth / kLeastPlaneDepth, 2, kMostPlanes);
    std::vector<int> filled;
    for (const step::Combine* operand : operands) {
      const int plane = filled.empty() ? scratch() : static_cast<int>(filled.size()) + 1;
      actions_.fetch(operand->sources, plane);
      multiply(over(context_.operand_scale(*operand), scale_), {plane, plane});
      filled.push_back(plane);
      if (std::ssize(filled) + 1 < planes && operand != operands.back()) continue;
      actions_.reduce(combiner == step::Combiner::Max ? SimdOp::Max : SimdOp::Min, plane_, filled);
      filled.clear();
    }
  }

  void append(const step::Store& store) {
    const ScalePlan& plan = context_.plans[store.buffer];
    if (plan.is_fixed) {
      rescale(everywhere(1), plan.scale);
    } else if (shrinking_pays(plan, scale_)) {
      shrink_to(plan.scale);
    }
    context_.scales[store.buffer] = scale_;
    actions_.store(store.buffer, plane_);
  }

  const LayerContext& context_;
  const std::vector<Step>& steps_;
  Grid grid_;
  size_t width_;
  QuantizedLayer result_;
  ActionList actions_;
  size_t index_ = 0;  ///< of the step in hand
  int plane_ = 0;
  LaneValues scale_;
};

}  // namespace

QuantizedLayer quantize_stock_layer(const LayerContext& context) { return StockLayerBuilder(context).run(); }

}  // namespace systola
