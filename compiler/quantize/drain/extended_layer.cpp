#include <numeric>
#include <utility>

#include "arch/extended.h"
#include "compiler/quantize/action_list.h"
#include "compiler/quantize/drain/drain_chain.h"
#include "compiler/quantize/layer_context.h"
#include "compiler/quantize/weights.h"
#include "support/error.h"

namespace systola {
namespace {

using step::Combiner;

/// Tables for each block take time to load, so they must save this much relative error.
constexpr double kBlockTablesGain = 0.001;

/// Something that the accumulators hold, or will hold, and the way from there to the model's value.
struct Term {
  const step::Combine* operand = nullptr;  ///< still to be loaded, unless null
  LaneValues sum_scale;
  DrainChain chain;
};

class ExtendedLayerBuilder {
 public:
  explicit ExtendedLayerBuilder(const LayerContext& context)
      : context_(context),
        layer_(context.layer),
        grid_(context.target.types.activation),
        lanes_(context.target.array_size),
        width_(context.width()),
        reach_(reach_of(layer_.outline)),
        actions_(result_.layer, grid_) {}

  QuantizedLayer run() {
    const bool is_product = layer_.steps.size() > 1 && as_combine(layer_.steps[1], Combiner::Multiply) != nullptr;
    size_t index = is_product ? 2 : 0;
    terms_.push_back(is_product ? start_product() : start_sum());
    for (; index < layer_.steps.size(); ++index) {
      const Step& step = layer_.steps[index];
      if (const auto* store = std::get_if<step::Store>(&step)) {
        append_store(store->buffer);
      } else if (const auto* combine = std::get_if<step::Combine>(&step)) {
        append_combine(*combine);
      } else {
        for (Term& term : terms_) {
          SYSTOLA_CHECK(term.chain.absorb(step, context_.stages[index]), "layer {} was not split", layer_.outline.name);
        }
      }
    }
    return std::move(result_);
  }

 private:
  DrainChain plain_chain() const { return {LaneValues(width_), context_.channels}; }

  /// The scale at which the weights fill the type and the operands their multipliers, and no input wraps a sum.
  LaneValues sum_scale(Columns columns, const std::vector<const step::Combine*>& operands) const {
    const NumberFormat& format = grid_.format();
    const double largest_multiplier = std::ldexp(1.0, format.bits + kLongExtraBits - 2 - format.fraction_bits);
    // Half of the accumulator, since rounding can double a small weight.
    const double largest_total =
        std::ldexp(1.0, context_.target.types.accumulator.bits - 1 - format.bits - format.fraction_bits);
    LaneValues scale = times(columns.largest, 1 / grid_.largest());
    for (const step::Combine* operand : operands) {
      const LaneValues unit = magnitudes(context_.operand_scale(*operand));
      const auto repeats = static_cast<float>(most_reach(operand->sources, reach_));
      scale = larger(scale, times(unit, 1 / largest_multiplier));
      columns.total = per_lane(width_, [&](size_t j) { return columns.total[j] + unit[j] * repeats; });
    }
    return per_lane(width_, [&](size_t j) {
      return std::max({static_cast<double>(scale[j]), columns.total[j] / largest_total, 1e-30});
    });
  }

  Term start_sum() {
    std::vector<const step::Combine*> operands;
    for (const Step& step : layer_.steps) {
      const auto* combine = std::get_if<step::Combine>(&step);
      if (combine != nullptr && combine->combiner != Combiner::Max) operands.push_back(combine);
    }
    LaneValues scale = sum_scale(summarize_columns(layer_, lanes_, context_.scales), operands);
    if (layer_.contraction.empty()) return {nullptr, std::move(scale), plain_chain()};
    RoundedWeights weights = round_weights(layer_, lanes_, context_.scales, scale, context_.ranges.means, grid_);
    result_.layer.contraction = std::move(weights.contraction);
    result_.weight_loss = weights.loss;
    // Row 0 is far too narrow beside such sums, so the drain adds the bias.
    LaneValues bias =
        per_lane(width_, [&](size_t j) { return layer_.contraction.bias[j] + weights.drift[j] * scale[j]; });
    return {nullptr, std::move(scale), {std::move(bias), context_.channels}};
  }

  /// Only SIMD multiplies two tensors. It works on narrowed values, so the first is loaded at the scale that lets the
  /// product fill the type.
  Term start_product() {
    const auto& first = std::get<step::Combine>(layer_.steps[0]);
    const auto& second = std::get<step::Combine>(layer_.steps[1]);
    const LaneValues unit = magnitudes(context_.operand_scale(first));
    const LaneValues second_scale = context_.operand_scale(second);
    const LaneValues least =
        times(larger(context_.stages[1], over(context_.stages[2], second_scale)), 1 / grid_.largest());
    const LaneValues scale = per_lane(width_, [&](size_t j) {
      const double factor = grid_.below(unit[j] / least[j]);
      return factor > 0 ? unit[j] / factor : least[j];
    });
    load(first, scale);
    actions_.combine(SimdOp::Multiply, second.sources, layer_.outline, 0, 1);
    if (result_.layer.planes >= context_.target.accumulator_depth) {
      refuse("layer \"{}\" multiplies two tensors, which needs an accumulator_depth of at least 3",
             layer_.outline.name);
    }
    return {nullptr, times(scale, second_scale), plain_chain()};
  }

  void load(const step::Combine& operand, const LaneValues& sum_scale) {
    const LaneValues unit = context_.operand_scale(operand);
    BlockRows rows(width_ * kLoadParameterRows);
    for (int j = 0; j < context_.channels; ++j) {
      const auto multiplier = static_cast<int32_t>(std::llround(unit[j] / grid_.step() / sum_scale[j]));
      const auto [low, high] = split_long(multiplier, grid_.format().bits);
      const int first = j / lanes_ * kLoadParameterRows * lanes_ + j % lanes_;
      rows[first] = low;
      rows[first + lanes_] = high;
    }
    actions_.fetch(operand.sources, 0, operand.combiner == Combiner::Add, std::move(rows));
  }

  void append_combine(const step::Combine& combine) {
    if (combine.combiner != Combiner::Max) {
      load(combine, terms_[0].sum_scale);
      return;
    }
    const LaneValues zeros(width_);
    terms_.push_back({&combine, sum_scale({zeros, zeros, zeros}, {&combine}), plain_chain()});
  }

  /// A quiet channel that matters suffers from sharing a table with a loud one. Each of the machine's lanes can have
  /// its own for nothing, and each block at a price.
  void choose_tables(Term& term, BufferId buffer) const {
    const auto noise_with = [&](int tables) {
      term.chain.use_tables(tables);
      const LaneValues noise = term.chain.table_noise(context_.plans[buffer].scale, term.sum_scale, grid_);
      return std::inner_product(noise.begin(), noise.end(), context_.ranges.sensitivities[buffer].begin(), 0.0);
    };
    const double shared = noise_with(lanes_);
    const bool pays = shared - noise_with(context_.channels) > kBlockTablesGain * kBlockTablesGain;
    term.chain.use_tables(pays ? context_.channels : lanes_);
  }

  /// Each term of a maximum is drained in turn over the one before.
  void append_store(BufferId buffer) {
    if (context_.ranges.are_measured && terms_[0].chain.has_table()) choose_tables(terms_[0], buffer);
    LaneValues scale = context_.plans[buffer].scale;
    for (const Term& term : terms_) scale = term.chain.usable_scale(scale, term.sum_scale, grid_);
    for (const Term& term : terms_) {
      action::DrainSettings settings = term.chain.settings(term.sum_scale, scale, lanes_, grid_);
      settings.maximum = term.operand != nullptr;
      if (settings.maximum) load(*term.operand, term.sum_scale);
      actions_.store(buffer, 0, std::move(settings));
    }
    context_.scales[buffer] = std::move(scale);
  }

  const LayerContext& context_;
  const TiledLayer& layer_;
  Grid grid_;
  int lanes_;
  size_t width_;
  std::vector<Reach> reach_;
  QuantizedLayer result_;
  ActionList actions_;
  std::vector<Term> terms_;  ///< the value is their maximum
};

}  // namespace

QuantizedLayer quantize_extended_layer(const LayerContext& context) { return ExtendedLayerBuilder(context).run(); }

}  // namespace systola
