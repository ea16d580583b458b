#include <algorithm>
#include <cmath>
#include <numbers>

#include "compiler/simplify/algebra.h"
#include "compiler/simplify/rules.h"

namespace systola {
namespace {

using enum op::BinaryFunction;
using enum op::UnaryFunction;

bool is_unary(const Rewriter& rewriter, ValueId id, op::UnaryFunction function) {
  const auto* unary = rewriter.produced_by<op::Unary>(id);
  return unary != nullptr && unary->function == function;
}

ValueId emit_activation(Rewriter& rewriter, const op::Unary& activation, ValueId x) {
  rewriter.set_origin(operation_name(activation));
  return rewriter.emit(activation, {x});
}

Rewritten recognize_bound(Rewriter& rewriter, const WithNumber& step) {
  const auto number = static_cast<float>(step.number);
  if (step.function == Max) return rewriter.emit(op::Unary{Clip, number, INFINITY}, {step.tensor});
  if (step.function == Min) return rewriter.emit(op::Unary{Clip, -INFINITY, number}, {step.tensor});
  if (step.function == PRelu && !step.number_first)
    return rewriter.emit(op::Unary{LeakyRelu, number, 0}, {step.tensor});
  return std::nullopt;
}

Rewritten recognize_leaky_relu(Rewriter& rewriter, const PendingNode& node) {
  if (node.operation != Operation(op::Binary{Max})) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const AffineForm leak = peel_affine(rewriter, {node.inputs[1 - side]}, 1);
    if (leak.base == node.inputs[side] && leak.offset == 0 && leak.scale < 1) {
      return emit_activation(rewriter, {LeakyRelu, static_cast<float>(leak.scale), 0}, leak.base);
    }
  }
  return std::nullopt;
}

Rewritten recognize_softplus(Rewriter& rewriter, const PendingNode& node) {
  if (node.operation != Operation(op::Unary{Log})) return std::nullopt;
  const AffineForm sum = peel_affine(rewriter, {node.inputs[0]});
  if (sum.scale != 1 || sum.offset != 1 || !is_unary(rewriter, sum.base, Exp)) return std::nullopt;
  return emit_activation(rewriter, {Softplus}, rewriter.operand(sum.base));
}

/// where(x > 0, x, slope * x), with the comparison either way round, and with a plain 0 for a Relu.
Rewritten recognize_choice_by_sign(Rewriter& rewriter, const PendingNode& node) {
  const ValueId condition = node.inputs[0];
  const auto* comparison = rewriter.produced_by<op::Binary>(condition);
  if (comparison == nullptr || (comparison->function != Less && comparison->function != LessOrEqual)) {
    return std::nullopt;
  }
  const std::optional<WithNumber> sign =
      as_with_number(rewriter, *comparison, {rewriter.operand(condition, 0), rewriter.operand(condition, 1)});
  if (!sign || sign->number != 0) return std::nullopt;
  const ValueId x = sign->tensor;
  const ValueId if_positive = node.inputs[sign->number_first ? 1 : 2];
  const ValueId if_negative = node.inputs[sign->number_first ? 2 : 1];
  if (if_positive != x || rewriter.graph().shape(x) != node.type.shape) return std::nullopt;
  const Tensor* constant = rewriter.graph().constant(if_negative);
  if (constant != nullptr && std::ranges::all_of(constant->floats, [](float value) { return value == 0; })) {
    return rewriter.emit(op::Unary{Clip, 0, INFINITY}, {x});
  }
  const AffineForm leak = peel_affine(rewriter, {if_negative}, 1);
  if (leak.base != x || leak.offset != 0) return std::nullopt;
  return emit_activation(rewriter, {LeakyRelu, static_cast<float>(leak.scale), 0}, x);
}

/// PyTorch's Softplus is x itself past a threshold, where the two no longer differ.
Rewritten drop_softplus_threshold(const Rewriter& rewriter, const PendingNode& node) {
  constexpr double kLeastThreshold = 7;
  const ValueId condition = node.inputs[0];
  const auto* comparison = rewriter.produced_by<op::Binary>(condition);
  if (comparison == nullptr || comparison->function != Less) return std::nullopt;
  const std::optional<WithNumber> above =
      as_with_number(rewriter, *comparison, {rewriter.operand(condition, 0), rewriter.operand(condition, 1)});
  if (!above || !above->number_first || above->number < kLeastThreshold) return std::nullopt;
  const AffineForm curve = peel_affine(rewriter, {node.inputs[2]}, 1);
  if (curve.offset != 0 || !is_unary(rewriter, curve.base, Softplus) || rewriter.operand(curve.base) != above->tensor) {
    return std::nullopt;
  }
  const std::optional<Cubic> argument = as_cubic(rewriter, above->tensor, node.inputs[1]);
  const bool continues_curve = argument && is_near(*argument, {0, 1 / curve.scale});
  return continues_curve && rewriter.graph().shape(node.inputs[2]) == node.type.shape ? Rewritten(node.inputs[2])
                                                                                      : std::nullopt;
}

/// outer.scale * clip(x) + outer.offset, if that runs from 0 to 1.
Rewritten recognize_ramp(Rewriter& rewriter, const op::Unary& clip, ValueId x, const AffineForm& outer) {
  if (clip.function != Clip || !is_near(outer.scale * clip.alpha, -outer.offset) ||
      !is_near(outer.scale * clip.beta + outer.offset, 1)) {
    return std::nullopt;
  }
  const AffineForm line = peel_affine(rewriter, {x, outer.scale, outer.offset});
  if (line.scale == 1 && line.offset == 0) return std::nullopt;  // a plain Clip
  return emit_activation(rewriter, {HardSigmoid, static_cast<float>(line.scale), static_cast<float>(line.offset)},
                         line.base);
}

/// x * gate(x) is `factor` times this function of x.
struct Gated {
  op::UnaryFunction function = Silu;
  double factor = 1;
};

Cubic transformed(Cubic cubic, double scale, double offset) {
  for (double& coefficient : cubic) coefficient *= scale;
  cubic[0] += offset;
  return cubic;
}

/// `gate` is affine in curve(argument).
std::optional<Gated> match_curve(const op::Unary& curve, const Cubic& argument, const AffineForm& gate) {
  if (curve.function == Sigmoid && gate.offset == 0 && is_near(argument, {0, 1})) return Gated{Silu, gate.scale};
  if ((curve.function == Erf || curve.function == Tanh) && is_near(std::abs(gate.scale), std::abs(gate.offset))) {
    // Both are odd, so 1 - f(-x) is 1 + f(x).
    const Cubic rising = transformed(argument, gate.scale * gate.offset > 0 ? 1 : -1, 0);
    const double root = std::sqrt(2 / std::numbers::pi);
    if (curve.function == Erf && is_near(rising, {0, 1 / std::numbers::sqrt2})) return Gated{Gelu, 2 * gate.offset};
    if (curve.function == Tanh && is_near(rising, {0, root, 0, 0.044715 * root}))
      return Gated{GeluTanh, 2 * gate.offset};
  }
  if (curve.function != Clip && curve.function != HardSigmoid) return std::nullopt;
  const bool clips = curve.function == Clip;
  const double low = clips ? curve.alpha : 0;
  const double width = clips ? curve.beta - low : 1;
  const Cubic ramp =
      clips ? transformed(argument, 1 / width, -low / width) : transformed(argument, curve.alpha, curve.beta);
  if (!is_near(gate.scale * low, -gate.offset) || !is_near(ramp, {0.5, 1.0 / 6})) return std::nullopt;
  return Gated{HardSwish, gate.scale * width};
}

std::optional<Gated> match_gate(const Rewriter& rewriter, ValueId x, const AffineForm& gate) {
  const auto* curve = rewriter.produced_by<op::Unary>(gate.base);
  if (curve == nullptr) return std::nullopt;
  const ValueId argument = rewriter.operand(gate.base);
  if (curve->function == Tanh && gate.offset == 0 && is_unary(rewriter, argument, Softplus) &&
      rewriter.operand(argument) == x) {
    return Gated{Mish, gate.scale};
  }
  const std::optional<Cubic> cubic = as_cubic(rewriter, argument, x);
  return cubic ? match_curve(*curve, *cubic, gate) : std::nullopt;
}

/// x * (1 + erf(..)) became 2 * Gelu(x) before its factor of 0.5 was seen.
Rewritten cancel_factor(Rewriter& rewriter, const AffineForm& step) {
  const AffineForm whole = peel_affine(rewriter, step, 1);
  const bool gated = is_unary(rewriter, whole.base, Gelu) || is_unary(rewriter, whole.base, GeluTanh) ||
                     is_unary(rewriter, whole.base, HardSwish);
  const bool cancels = whole.base != step.base && whole.offset == 0 && is_near(whole.scale, 1);
  return gated && cancels ? Rewritten(whole.base) : std::nullopt;
}

}  // namespace

Rewritten recognize_simple_activation(Rewriter& rewriter, const PendingNode& node) {
  if (std::holds_alternative<op::Select>(node.operation)) {
    const Rewritten leaky = recognize_choice_by_sign(rewriter, node);
    return leaky ? leaky : drop_softplus_threshold(rewriter, node);
  }
  if (const auto* unary = std::get_if<op::Unary>(&node.operation)) {
    return unary->function == Clip ? recognize_ramp(rewriter, *unary, node.inputs[0], {})
                                   : recognize_softplus(rewriter, node);
  }
  if (const std::optional<AffineForm> step = as_affine(rewriter, node.operation, node.inputs)) {
    const AffineForm outer = peel_affine(rewriter, *step);
    const auto* clip = rewriter.produced_by<op::Unary>(outer.base);
    return clip == nullptr ? std::nullopt : recognize_ramp(rewriter, *clip, rewriter.operand(outer.base), outer);
  }
  const std::optional<WithNumber> step = as_with_number(rewriter, node.operation, node.inputs);
  return step ? recognize_bound(rewriter, *step) : recognize_leaky_relu(rewriter, node);
}

Rewritten recognize_gated_activation(Rewriter& rewriter, const PendingNode& node) {
  if (const auto step = as_affine(rewriter, node.operation, node.inputs)) return cancel_factor(rewriter, *step);
  if (node.operation != Operation(op::Binary{Mul})) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const AffineForm gate = peel_affine(rewriter, {node.inputs[1 - side]});
    for (const int steps : {0, 1}) {
      const AffineForm x = peel_affine(rewriter, {node.inputs[side]}, steps);
      if (x.offset != 0 || rewriter.graph().shape(x.base) != node.type.shape) continue;
      const std::optional<Gated> match = match_gate(rewriter, x.base, gate);
      if (!match) continue;
      const ValueId result = emit_activation(rewriter, {match->function}, x.base);
      const auto factor = static_cast<float>(match->factor * x.scale);
      return is_near(factor, 1) ? result
                                : rewriter.emit(op::Binary{Mul}, {result, rewriter.builder().constant({}, {factor})});
    }
  }
  return std::nullopt;
}

}  // namespace systola
