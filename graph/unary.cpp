#include <algorithm>
#include <cmath>
#include <numbers>

#include "graph/operations.h"
#include "support/error.h"

namespace systola {
namespace {

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

/// In the form that does not overflow.
float softplus(float x) { return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x))); }

}  // namespace

float evaluate(const op::Unary& unary, float x) {
  using enum op::UnaryFunction;
  switch (unary.function) {
    case Clip: return std::min(std::max(x, unary.alpha), unary.beta);
    case LeakyRelu: return x < 0 ? unary.alpha * x : x;
    case HardSigmoid: return std::clamp(unary.alpha * x + unary.beta, 0.0F, 1.0F);
    case HardSwish: return x * std::clamp(x / 6 + 0.5F, 0.0F, 1.0F);
    case Sigmoid: return sigmoid(x);
    case Tanh: return std::tanh(x);
    case Silu: return x * sigmoid(x);
    case Mish: return x * std::tanh(softplus(x));
    case Gelu: return x / 2 * (1 + std::erf(x / std::numbers::sqrt2_v<float>));
    case GeluTanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi_v<float>) * (x + 0.044715F * x * x * x)));
    case Softplus: return softplus(x);
    case Elu: return unary.beta * (x > 0 ? x : unary.alpha * std::expm1(x));
    case Abs: return std::abs(x);
    case Exp: return std::exp(x);
    case Log: return std::log(x);
    case Sqrt: return std::sqrt(x);
    case Erf: return std::erf(x);
    case Reciprocal: return 1 / x;
    case InverseSqrt: return 1 / std::sqrt(x);
    case Floor: return std::floor(x);
    case Ceil: return std::ceil(x);
    case Round: return std::nearbyint(x);
    case Sign: return x == 0 || std::isnan(x) ? x : std::copysign(1.0F, x);
    case Sin: return std::sin(x);
    case Cos: return std::cos(x);
    case Tan: return std::tan(x);
    case Asin: return std::asin(x);
    case Acos: return std::acos(x);
    case Atan: return std::atan(x);
    case Sinh: return std::sinh(x);
    case Cosh: return std::cosh(x);
    case Asinh: return std::asinh(x);
    case Acosh: return std::acosh(x);
    case Atanh: return std::atanh(x);
    case Expm1: return std::expm1(x);
    case Log1p: return std::log1p(x);
  }
  bug("unary function {} is unknown", static_cast<int>(unary.function));
}

}  // namespace systola
