#include "sim/emulator/simd_operation.h"

#include <bit>
#include <cmath>

namespace systola {
namespace {

/// Fixed-point numbers, widened so that results are exact until they are stored.
struct FixedPoint {
  int bits;
  int fraction_bits;
  int64_t saturated = 0;

  static int64_t value(Scalar scalar) { return scalar; }
  int64_t one() const { return int64_t{1} << fraction_bits; }
  int64_t product(int64_t a, int64_t b) const { return shift_right_to_even(a * b, fraction_bits); }
  /// The most negative value has no opposite, and stays.
  int64_t magnitude(int64_t a) const { return sign_extend(std::abs(a), bits); }
  Scalar store(int64_t exact) {
    const int64_t held = saturate(exact, bits);
    saturated += static_cast<int>(held != exact);
    return static_cast<Scalar>(held);
  }
};

struct FloatingPoint {
  int64_t saturated = 0;

  static float value(Scalar scalar) { return std::bit_cast<float>(scalar); }
  static float one() { return 1; }
  /// A multiplication is a mac onto zero, which turns -0 into 0.
  static float product(float a, float b) { return a * b + 0.0F; }
  static float magnitude(float a) { return std::abs(a); }
  static Scalar store(float exact) { return std::bit_cast<Scalar>(exact); }
};

template <typename Numbers>
int64_t apply(SimdOp op, Numbers numbers, const Scalar* left, const Scalar* right, std::span<Scalar> result) {
  using Value = decltype(numbers.one());
  const auto each = [&](auto function) {
    for (size_t lane = 0; lane < result.size(); ++lane) {
      result[lane] = numbers.store(function(Numbers::value(left[lane]), Numbers::value(right[lane])));
    }
    return numbers.saturated;
  };
  const Value one = numbers.one();
  const auto truth = [&](bool condition) { return condition ? one : Value{}; };
  switch (op) {
    case SimdOp::None: break;
    case SimdOp::Zero: return each([](Value, Value) { return Value{}; });
    case SimdOp::Move: return each([](Value a, Value) { return a; });
    case SimdOp::Not: return each([&](Value a, Value) { return truth(a == 0); });
    case SimdOp::And: return each([&](Value a, Value b) { return truth(a != 0 && b != 0); });
    case SimdOp::Or: return each([&](Value a, Value b) { return truth(a != 0 || b != 0); });
    case SimdOp::Increment: return each([&](Value a, Value) { return a + one; });
    case SimdOp::Decrement: return each([&](Value a, Value) { return a - one; });
    case SimdOp::Add: return each([](Value a, Value b) { return a + b; });
    case SimdOp::Subtract: return each([](Value a, Value b) { return a - b; });
    case SimdOp::Multiply: return each([&](Value a, Value b) { return numbers.product(a, b); });
    case SimdOp::Abs: return each([&](Value a, Value) { return numbers.magnitude(a); });
    case SimdOp::Greater: return each([&](Value a, Value b) { return truth(a > b); });
    case SimdOp::GreaterEqual: return each([&](Value a, Value b) { return truth(a >= b); });
    case SimdOp::Min: return each([](Value a, Value b) { return std::min(a, b); });
    case SimdOp::Max: return each([](Value a, Value b) { return std::max(a, b); });
  }
  return 0;
}

}  // namespace

int64_t apply_simd(SimdOp op, const NumberFormat& format, const Scalar* left, const Scalar* right,
                   std::span<Scalar> result) {
  if (format.is_float()) return apply(op, FloatingPoint{}, left, right, result);
  return apply(op, FixedPoint{format.bits, format.fraction_bits}, left, right, result);
}

}  // namespace systola
