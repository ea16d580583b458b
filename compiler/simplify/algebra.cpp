#include "compiler/simplify/algebra.h"

#include <algorithm>
#include <cmath>

#include "graph/shapes.h"

namespace systola {
namespace {

using enum op::BinaryFunction;

constexpr int kMaxCubicDepth = 6;

std::optional<Cubic> multiply(const Cubic& a, const Cubic& b) {
  Cubic product{};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (a[i] == 0 || b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

std::optional<Cubic> combine(op::BinaryFunction function, Cubic a, const Cubic& b) {
  if (function == Add || function == Sub) {
    for (size_t i = 0; i < a.size(); ++i) a[i] += function == Add ? b[i] : -b[i];
    return a;
  }
  if (function == Mul) return multiply(a, b);
  if (function == Div && b == Cubic{b[0]} && b[0] != 0) return multiply(a, {1 / b[0]});
  if (function != Pow || (b != Cubic{2} && b != Cubic{3})) return std::nullopt;
  const std::optional<Cubic> square = multiply(a, a);
  return square && b[0] == 3 ? multiply(*square, a) : square;
}

/// `form` is x in terms of an earlier value, which the search may reach without passing x.
std::optional<Cubic> find_cubic(const Rewriter& rewriter, ValueId value, ValueId x, const AffineForm& form, int depth) {
  if (value == x) return Cubic{0, 1};
  if (value == form.base) return Cubic{-form.offset / form.scale, 1 / form.scale};
  if (const std::optional<double> number = rewriter.uniform_value(value)) return Cubic{*number};
  const auto* binary = rewriter.produced_by<op::Binary>(value);
  if (binary == nullptr || depth == kMaxCubicDepth) return std::nullopt;
  const std::optional<Cubic> a = find_cubic(rewriter, rewriter.operand(value, 0), x, form, depth + 1);
  const std::optional<Cubic> b = a ? find_cubic(rewriter, rewriter.operand(value, 1), x, form, depth + 1) : a;
  return a && b ? combine(binary->function, *a, *b) : std::nullopt;
}

}  // namespace

std::optional<WithNumber> as_with_number(const Rewriter& rewriter, const Operation& operation,
                                         const std::vector<ValueId>& inputs) {
  const auto* binary = std::get_if<op::Binary>(&operation);
  if (binary == nullptr) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const TensorType& tensor = rewriter.graph().values[inputs[side]].type;
    const std::optional<double> number = rewriter.uniform_value(inputs[1 - side]);
    if (number && !std::isnan(*number) && is_floating(tensor.element) &&
        broadcast_shapes(tensor.shape, rewriter.graph().shape(inputs[1 - side])) == tensor.shape) {
      return WithNumber{binary->function, inputs[side], *number, side == 1};
    }
  }
  return std::nullopt;
}

std::optional<AffineForm> as_affine(const Rewriter& rewriter, const Operation& operation,
                                    const std::vector<ValueId>& inputs) {
  const std::optional<WithNumber> step = as_with_number(rewriter, operation, inputs);
  if (!step || !std::isfinite(step->number)) return std::nullopt;
  const auto [function, tensor, number, number_first] = *step;
  if (function == Add) return AffineForm{tensor, 1, number};
  if (function == Sub) return number_first ? AffineForm{tensor, -1, number} : AffineForm{tensor, 1, -number};
  if (function == Mul && number != 0) return AffineForm{tensor, number, 0};
  if (function == Div && number != 0 && !number_first) return AffineForm{tensor, 1 / number, 0};
  return std::nullopt;
}

AffineForm peel_affine(const Rewriter& rewriter, AffineForm form, int steps) {
  for (; steps > 0; --steps) {
    const auto* binary = rewriter.produced_by<op::Binary>(form.base);
    if (binary == nullptr) break;
    const auto step = as_affine(rewriter, *binary, {rewriter.operand(form.base, 0), rewriter.operand(form.base, 1)});
    if (!step) break;
    form = {step->base, form.scale * step->scale, form.scale * step->offset + form.offset};
  }
  return form;
}

std::optional<Cubic> as_cubic(const Rewriter& rewriter, ValueId value, ValueId x) {
  return find_cubic(rewriter, value, x, peel_affine(rewriter, {x}), 0);
}

bool is_near(double value, double wanted) { return std::abs(value - wanted) <= 1e-3 * std::abs(wanted) + 1e-7; }

bool is_near(const Cubic& value, const Cubic& wanted) {
  return std::ranges::equal(value, wanted, [](double a, double b) { return is_near(a, b); });
}

}  // namespace systola
