#include <algorithm>
#include <limits>
#include <optional>

#include "compiler/ir/geometry/reductions.h"
#include "compiler/simplify/algebra.h"
#include "compiler/simplify/transformers/rules.h"
#include "graph/run_time_sizes.h"

namespace systola {
namespace {

using op::BinaryFunction;
using op::UnaryFunction;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// 1 / divisor, if that is a root or a root with a lower bound.
Rewritten invert_root(Rewriter& rewriter, ValueId divisor) {
  if (is_made_by(rewriter, divisor, UnaryFunction::Sqrt)) {
    return rewriter.emit(op::Unary{UnaryFunction::InverseSqrt}, {rewriter.operand(divisor)});
  }
  if (const auto* take = rewriter.produced_by<op::Take>(divisor); take != nullptr && take->indices.size() > 1) {
    const op::Take repeat = *take;
    if (std::ranges::count(repeat.indices, 0) != std::ssize(repeat.indices)) return std::nullopt;
    const Rewritten inverse = invert_root(rewriter, rewriter.operand(divisor));
    return inverse ? rewriter.emit(repeat, {*inverse}) : inverse;
  }
  if (!is_made_by(rewriter, divisor, UnaryFunction::Clip)) return std::nullopt;
  const op::Unary bounds = *rewriter.produced_by<op::Unary>(divisor);
  const ValueId root = rewriter.operand(divisor);
  const bool is_guard = bounds.alpha >= std::numeric_limits<float>::min() && bounds.beta == kInfinity;
  if (!is_guard || !is_made_by(rewriter, root, UnaryFunction::Sqrt)) return std::nullopt;
  return rewriter.emit(op::Unary{UnaryFunction::Clip, -kInfinity, 1 / bounds.alpha}, {*invert_root(rewriter, root)});
}

/// The axis along which `total` is the plain sum, or the largest, of all of x.
std::optional<int> reduced_axis(const Rewriter& rewriter, ValueId total, ValueId x, op::Reduction reduction) {
  const auto* window = rewriter.produced_by<op::Window>(total);
  if (window == nullptr || window->reduction != reduction || window->axes.size() != 1) return std::nullopt;
  if (rewriter.operand(total) != x || total_weight(*window, rewriter.graph().shape(x)) != 1.0F) return std::nullopt;
  return window->axes[0].axis;
}

}  // namespace

Rewritten spell_powers(Rewriter& rewriter, const PendingNode& node) {
  const std::optional<WithNumber> power = as_with_number(rewriter, node.operation, node.inputs);
  if (!power || power->function != BinaryFunction::Pow || power->number_first) return std::nullopt;
  const ValueId x = power->tensor;
  const auto times = [&](ValueId a, ValueId b) { return rewriter.emit(op::Binary{BinaryFunction::Mul}, {a, b}); };
  if (power->number == 2) return times(x, x);
  if (power->number == 3) return times(times(x, x), x);
  if (power->number == 4) return times(times(x, x), times(x, x));
  if (power->number == 0.5) return rewriter.emit(op::Unary{UnaryFunction::Sqrt}, {x});
  if (power->number == -0.5) return rewriter.emit(op::Unary{UnaryFunction::InverseSqrt}, {x});
  if (power->number == -1) return rewriter.emit(op::Unary{UnaryFunction::Reciprocal}, {x});
  return std::nullopt;
}

Rewritten recognize_inverse_root(Rewriter& rewriter, const PendingNode& node) {
  if (node.operation == Operation(op::Unary{UnaryFunction::Reciprocal})) return invert_root(rewriter, node.inputs[0]);
  if (node.operation != Operation(op::Binary{BinaryFunction::Div})) return std::nullopt;
  const Rewritten inverse = invert_root(rewriter, node.inputs[1]);
  if (!inverse) return std::nullopt;
  const bool is_reciprocal =
      rewriter.uniform_value(node.inputs[0]) == 1.0 && rewriter.graph().shape(*inverse) == node.type.shape;
  return is_reciprocal ? *inverse : rewriter.emit(op::Binary{BinaryFunction::Mul}, {node.inputs[0], *inverse});
}

Rewritten recognize_softmax(Rewriter& rewriter, const PendingNode& node) {
  if (node.operation != Operation(op::Binary{BinaryFunction::Div})) return std::nullopt;
  if (!is_made_by(rewriter, node.inputs[0], UnaryFunction::Exp)) return std::nullopt;
  const std::optional<int> axis = reduced_axis(rewriter, node.inputs[1], node.inputs[0], op::Reduction::Sum);
  if (!axis) return std::nullopt;
  ValueId x = rewriter.operand(node.inputs[0]);
  if (is_made_by(rewriter, x, BinaryFunction::Sub) &&
      reduced_axis(rewriter, rewriter.operand(x, 1), rewriter.operand(x, 0), op::Reduction::Max) == axis) {
    x = rewriter.operand(x, 0);
  }
  rewriter.set_origin("Softmax");
  return rewriter.emit(op::Softmax{*axis}, {x});
}

Rewritten delay_reshape(Rewriter& rewriter, const PendingNode& node) {
  const auto* softmax = std::get_if<op::Softmax>(&node.operation);
  if (softmax == nullptr || rewriter.produced_by<op::Reshape>(node.inputs[0]) == nullptr) return std::nullopt;
  const ValueId x = rewriter.operand(node.inputs[0]);
  const Shape shape = rewriter.graph().shape(x);
  const bool keeps_rows = softmax->axis + 1 == std::ssize(node.type.shape) && !shape.empty() &&
                          shape.back() == node.type.shape.back() && !has_run_time_size(shape);
  if (!keeps_rows) return std::nullopt;
  const ValueId rows = rewriter.emit(op::Softmax{static_cast<int>(shape.size()) - 1, softmax->logarithmic}, {x});
  return rewriter.emit(op::Reshape{}, {rows}, node.type);
}

}  // namespace systola
