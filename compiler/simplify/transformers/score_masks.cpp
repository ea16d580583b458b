#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include "arch/hidden_score.h"
#include "compiler/simplify/algebra.h"
#include "compiler/simplify/products.h"
#include "compiler/simplify/rules.h"
#include "compiler/simplify/transformers/prepare.h"
#include "compiler/simplify/transformers/rules.h"
#include "graph/run_time_sizes.h"

namespace systola {
namespace {

using op::BinaryFunction;
using op::UnaryFunction;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
/// A number up to this hides a score.
constexpr float kHighestFill = -1000;
/// Beside a number below this, a float keeps nothing of a score, so a row of them weighs all its keys alike.
constexpr float kLowestShift = -1e6F;

bool is_early(Rewriter& rewriter, ValueId value) {
  llvm::SetVector<ValueId> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next) {
    const Node* node = rewriter.builder().producer(sources[next]);
    if (node == nullptr) continue;
    if (is_product(*node)) return false;
    sources.insert(node->inputs.begin(), node->inputs.end());
  }
  return true;
}

ValueId number(Rewriter& rewriter, float value) {
  return rewriter.builder().constant(Tensor{ElementType::Float32, {}, {value}});
}

ValueId clip_below(Rewriter& rewriter, ValueId x, float low) {
  return rewriter.emit(op::Unary{UnaryFunction::Clip, low, kInfinity}, {x});
}

/// A Where whose condition is early, and one of whose branches is one number.
struct Filling {
  ValueId condition = 0;
  ValueId kept = 0;
  bool keeps_first = true;
  float fill = 0;

  /// The same choice between two other values.
  ValueId choose(Rewriter& rewriter, ValueId where_kept, ValueId where_filled) const {
    return rewriter.emit(op::Select{},
                         {condition, keeps_first ? where_kept : where_filled, keeps_first ? where_filled : where_kept});
  }
};

std::optional<Filling> as_filling(Rewriter& rewriter, const Operation& operation, const std::vector<ValueId>& inputs,
                                  const Shape& shape) {
  if (!std::holds_alternative<op::Select>(operation)) return std::nullopt;
  const bool keeps_first = rewriter.uniform_value(inputs[2]).has_value();
  const std::optional<double> fill = rewriter.uniform_value(inputs[keeps_first ? 2 : 1]);
  const ValueId kept = inputs[keeps_first ? 1 : 2];
  if (!fill || rewriter.graph().shape(kept) != shape || !is_floating(rewriter.builder().element(kept)))
    return std::nullopt;
  if (!is_early(rewriter, inputs[0]) || is_early(rewriter, kept)) return std::nullopt;
  return Filling{inputs[0], kept, keeps_first, static_cast<float>(*fill)};
}

/// The input of a Softmax, as scores + mask.
struct MaskedScores {
  ValueId scores = 0;
  std::optional<ValueId> mask;
};

MaskedScores split_mask(Rewriter& rewriter, ValueId value, int steps = 8) {
  const Node* producer = rewriter.builder().producer(value);
  const Shape shape = rewriter.graph().shape(value);
  if (producer == nullptr || steps == 0 || has_run_time_size(shape)) return {value};
  const Node node = *producer;
  for (size_t side = 0; side < 2 && is_made_by(rewriter, value, BinaryFunction::Add); ++side) {
    const ValueId term = node.inputs[1 - side];
    if (rewriter.graph().shape(node.inputs[side]) != shape || has_run_time_size(rewriter.graph().shape(term))) continue;
    if (!is_early(rewriter, term) || is_early(rewriter, node.inputs[side])) continue;
    const MaskedScores inner = split_mask(rewriter, node.inputs[side], steps - 1);
    return {inner.scores, inner.mask ? rewriter.emit(node.operation, {*inner.mask, term}) : term};
  }
  if (const auto filling = as_filling(rewriter, node.operation, node.inputs, shape);
      filling && filling->fill <= kHighestFill) {
    const MaskedScores inner = split_mask(rewriter, filling->kept, steps - 1);
    const ValueId seen = inner.mask ? *inner.mask : number(rewriter, 0);
    return {inner.scores, filling->choose(rewriter, seen, number(rewriter, std::min(filling->fill, kHiddenScore)))};
  }

  // What remains applies to the scores and the mask alike, or is too far down to touch the scores.
  const auto* clip = std::get_if<op::Unary>(&node.operation);
  const bool is_floor =
      clip != nullptr && clip->function == UnaryFunction::Clip && clip->alpha < kLowestShift && clip->beta == kInfinity;
  const std::optional<AffineForm> affine = as_affine(rewriter, node.operation, node.inputs);
  if (!is_floor && !(affine && affine->scale > 0 && affine->offset == 0)) return {value};
  const ValueId base = is_floor ? node.inputs[0] : affine->base;
  const MaskedScores inner = split_mask(rewriter, base, steps - 1);
  if (!inner.mask) return {value};
  const auto apply_to = [&](ValueId other) {
    std::vector<ValueId> inputs = node.inputs;
    std::ranges::replace(inputs, base, other);
    return rewriter.emit_as(node, inputs, {});
  };
  return {is_floor ? inner.scores : apply_to(inner.scores), apply_to(*inner.mask)};
}

/// The largest value of each row of a mask for scores of this rank.
ValueId row_maxima(Rewriter& rewriter, ValueId mask, const op::Softmax& softmax, size_t rank) {
  const Shape shape = rewriter.graph().shape(mask);
  const int axis = softmax.axis - static_cast<int>(rank - shape.size());
  if (axis < 0 || shape[axis] == 1) return mask;
  std::vector<op::WindowTap> taps;
  taps.reserve(shape[axis]);
  for (int64_t index = 0; index < shape[axis]; ++index) taps.push_back({index});
  return rewriter.emit(op::Window{op::Reduction::Max, {{axis, {taps}}}}, {mask});
}

/// False only if that is plain to see. Arithmetic on the lowest float may overflow, and an input may hold anything.
bool may_be_infinite(Rewriter& rewriter, ValueId mask) {
  if (const Tensor* constant = rewriter.graph().constant(mask)) {
    return llvm::any_of(constant->floats, [](float value) { return !std::isfinite(value); });
  }
  if (rewriter.produced_by<op::Select>(mask) == nullptr) return true;
  return llvm::any_of(std::array{rewriter.operand(mask, 1), rewriter.operand(mask, 2)}, [&](ValueId branch) {
    return rewriter.graph().constant(branch) == nullptr || may_be_infinite(rewriter, branch);
  });
}

/// Whether the condition holds where `value` is NaN, or only elsewhere. Nothing for any other condition.
std::optional<bool> holds_for_nan(const Rewriter& rewriter, ValueId condition, ValueId value) {
  if (!is_made_by(rewriter, condition, BinaryFunction::Equal)) return std::nullopt;
  const ValueId left = rewriter.operand(condition, 0);
  const ValueId right = rewriter.operand(condition, 1);
  if (left == value && right == value) return false;
  if (rewriter.uniform_value(right) != 0.0) return std::nullopt;
  const std::optional<bool> inner = holds_for_nan(rewriter, left, value);
  return inner ? std::optional(!*inner) : inner;
}

Rewritten add_one_mask(Rewriter& rewriter, const PendingNode& node, bool has_host) {
  const auto* softmax = std::get_if<op::Softmax>(&node.operation);
  if (softmax == nullptr || softmax->logarithmic || element_count(node.type.shape) == 0) return std::nullopt;
  const auto [scores, mask] = split_mask(rewriter, node.inputs[0]);
  if (!mask) return std::nullopt;
  if (const Tensor* constant = rewriter.graph().constant(*mask)) {
    if (llvm::none_of(constant->floats, [](float value) { return value <= kHighestFill; })) return std::nullopt;
  } else if (!has_host) {
    return std::nullopt;
  }
  rewriter.set_origin(kMaskOrigin);
  const ValueId best = row_maxima(rewriter, *mask, *softmax, node.type.shape.size());
  const ValueId shifted =
      rewriter.emit(op::Binary{BinaryFunction::Sub}, {*mask, clip_below(rewriter, best, kLowestShift)});
  const ValueId hides =
      rewriter.emit(op::Binary{BinaryFunction::LessOrEqual}, {shifted, number(rewriter, kHighestFill)});
  const ValueId finite = rewriter.emit(op::Select{}, {hides, number(rewriter, kHiddenScore), shifted});
  const ValueId sum = rewriter.emit(op::Binary{BinaryFunction::Add}, {scores, finite});
  rewriter.set_origin("Softmax");
  // Not through the rules, which would find the mask again.
  return rewriter.builder().add(*softmax, {sum});
}

}  // namespace

Rewritten guard_by_mask(Rewriter& rewriter, const PendingNode& node) {
  if (!std::holds_alternative<op::Select>(node.operation)) return std::nullopt;
  const bool keeps_first = rewriter.produced_by<op::Softmax>(node.inputs[1]) != nullptr;
  const ValueId weights = node.inputs[keeps_first ? 1 : 2];
  const ValueId fill = node.inputs[keeps_first ? 2 : 1];
  if (rewriter.produced_by<op::Softmax>(weights) == nullptr) return std::nullopt;
  const op::Softmax softmax = *rewriter.produced_by<op::Softmax>(weights);
  if (softmax.logarithmic || rewriter.graph().shape(weights) != node.type.shape) return std::nullopt;
  if (holds_for_nan(rewriter, node.inputs[0], weights) != !keeps_first) return std::nullopt;

  const auto [scores, mask] = split_mask(rewriter, rewriter.operand(weights));
  if (is_early(rewriter, scores) || !is_surely_finite(rewriter, scores)) return std::nullopt;
  if (!mask || !may_be_infinite(rewriter, *mask)) return weights;
  const ValueId best = row_maxima(rewriter, *mask, softmax, node.type.shape.size());
  const ValueId hidden = rewriter.emit(op::Binary{BinaryFunction::Equal}, {best, number(rewriter, -kInfinity)});
  if (rewriter.uniform_value(hidden) == 0.0) return weights;
  return rewriter.emit(op::Select{}, {hidden, fill, weights});
}

Rewritten prepare_mask(Rewriter& rewriter, const PendingNode& node) { return add_one_mask(rewriter, node, true); }

Rewritten prepare_constant_mask(Rewriter& rewriter, const PendingNode& node) {
  return add_one_mask(rewriter, node, false);
}

Rewritten multiply_by_early_mask(Rewriter& rewriter, const PendingNode& node) {
  const std::optional<Filling> filling = as_filling(rewriter, node.operation, node.inputs, node.type.shape);
  if (!filling || !(std::abs(filling->fill) < -kHighestFill)) return std::nullopt;
  const ValueId kept = filling->kept;
  const Node* sum = rewriter.produced_by<op::Softmax>(kept) != nullptr
                        ? rewriter.builder().producer(rewriter.operand(kept))
                        : nullptr;
  const bool has_finite_mask = sum != nullptr && sum->origin == kMaskOrigin;
  if (!is_surely_finite(rewriter, has_finite_mask ? sum->inputs[0] : kept)) return std::nullopt;
  const ValueId factors = filling->choose(rewriter, number(rewriter, 1), number(rewriter, 0));
  const ValueId product = rewriter.emit(op::Binary{BinaryFunction::Mul}, {kept, factors});
  if (filling->fill == 0) return product;
  const ValueId fills = filling->choose(rewriter, number(rewriter, 0), number(rewriter, filling->fill));
  return rewriter.emit(op::Binary{BinaryFunction::Add}, {product, fills});
}

}  // namespace systola
