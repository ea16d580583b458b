#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "graph/functions.h"
#include "graph/kernels/kernels.h"
#include "support/error.h"

namespace systola::kernel {
namespace {

/// Drops the bits that the element type lacks, as its own arithmetic would.
int64_t wrap(int64_t value, ElementType element) {
  if (element == ElementType::Bool) return value != 0 ? 1 : 0;
  if (element == ElementType::Uint64) return value;
  const auto [low, high] = integer_range(element);
  const auto base = static_cast<uint64_t>(low);
  return static_cast<int64_t>(((static_cast<uint64_t>(value) - base) & (static_cast<uint64_t>(high) - base)) + base);
}

/// Towards zero. What no integer can hold becomes the nearest one, and NaN zero.
int64_t truncate(double value) {
  if (std::isnan(value)) return 0;
  return value >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(std::max(value, -0x1p63));
}

template <typename T>
T with_sign_of_divisor(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

float apply(op::BinaryFunction function, float a, float b) {
  using enum op::BinaryFunction;
  switch (function) {
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case Div: return a / b;
    case Min: return std::isnan(b) ? b : std::min(a, b);
    case Max: return std::isnan(b) ? b : std::max(a, b);
    case PRelu: return a < 0 ? a * b : a;
    case Pow: return std::pow(a, b);
    case Mod: return with_sign_of_divisor(std::fmod(a, b), b);
    case Fmod: return std::fmod(a, b);
    default: bug("binary function {} does not give a float", static_cast<int>(function));
  }
}

int64_t apply(op::BinaryFunction function, int64_t a, int64_t b) {
  using enum op::BinaryFunction;
  if (b == 0 && (function == Div || function == Mod || function == Fmod)) refuse("an integer is divided by zero");
  // Unsigned arithmetic wraps where signed overflow is undefined; so is the most negative number over -1.
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  switch (function) {
    case Add: return static_cast<int64_t>(x + y);
    case Sub: return static_cast<int64_t>(x - y);
    case Mul: return static_cast<int64_t>(x * y);
    case Div: return b == -1 ? static_cast<int64_t>(-x) : a / b;
    case Min: return std::min(a, b);
    case Max: return std::max(a, b);
    case PRelu: return a < 0 ? static_cast<int64_t>(x * y) : a;
    case Mod: return b == -1 ? 0 : with_sign_of_divisor(a % b, b);
    case Fmod: return b == -1 ? 0 : a % b;
    case BitAnd: return a & b;
    case BitOr: return a | b;
    case BitXor: return a ^ b;
    case ShiftLeft: return y < 64 ? static_cast<int64_t>(x << y) : 0;
    case ShiftRight: return a >> std::min<uint64_t>(y, 63);
    default: bug("binary function {} does not give an integer", static_cast<int>(function));
  }
}

template <typename T>
bool compare(op::BinaryFunction function, T a, T b) {
  if (function == op::BinaryFunction::Equal) return a == b;
  return function == op::BinaryFunction::Less ? a < b : a <= b;
}

/// Calls body(i, a, b, c) with each index of the result and the offsets in the three inputs that broadcast to it.
template <typename Body>
void for_each_triple(const Inputs& inputs, const Tensor& result, const Body& body) {
  Cursor a = Cursor::broadcasting(inputs[0]->shape, result.shape);
  Cursor b = Cursor::broadcasting(inputs[1]->shape, result.shape);
  Cursor c = Cursor::broadcasting(inputs[2]->shape, result.shape);
  for (int64_t i = 0, count = result.size(); i < count; ++i) body(i, a.next(), b.next(), c.next());
}

/// The arithmetic that standardises a picture, without a choice of function for each element.
template <typename Function>
void combine_floats(const Inputs& inputs, Tensor& result, Function function) {
  Rows rows(result.shape,
            {broadcast_strides(inputs[0]->shape, result.shape), broadcast_strides(inputs[1]->shape, result.shape)});
  const auto length = static_cast<ptrdiff_t>(rows.length);
  const auto a_step = static_cast<ptrdiff_t>(rows.steps[0]);
  const auto b_step = static_cast<ptrdiff_t>(rows.steps[1]);
  for (auto to = result.floats.begin(); to != result.floats.end(); to += length) {
    const float* a = inputs[0]->floats.data() + rows.starts[0].next();
    const float* b = inputs[1]->floats.data() + rows.starts[1].next();
    for (ptrdiff_t i = 0; i < length; ++i) to[i] = function(a[i * a_step], b[i * b_step]);
  }
}

}  // namespace

void run(const op::Unary& unary, const Inputs& inputs, Tensor& result) {
  std::ranges::transform(inputs[0]->floats, result.floats.begin(), [&](float x) { return evaluate(unary, x); });
  std::ranges::transform(inputs[0]->integers, result.integers.begin(), [&](int64_t x) {
    const int64_t sign = std::clamp<int64_t>(x, -1, 1);
    return unary.function == op::UnaryFunction::Sign ? sign
                                                     : wrap(apply(op::BinaryFunction::Mul, x, sign), result.element);
  });
}

void run(const op::Binary& binary, const Inputs& inputs, Tensor& result) {
  if (binary.function == op::BinaryFunction::ShiftRight && result.element == ElementType::Uint64 &&
      std::ranges::any_of(inputs[0]->integers, [](int64_t value) { return value < 0; })) {
    refuse("a uint64 is shifted that passes {}, where integers end", INT64_MAX);
  }
  if (is_floating(result.element)) {
    using enum op::BinaryFunction;
    if (binary.function == Add) return combine_floats(inputs, result, std::plus());
    if (binary.function == Sub) return combine_floats(inputs, result, std::minus());
    if (binary.function == Mul) return combine_floats(inputs, result, std::multiplies());
    if (binary.function == Div) return combine_floats(inputs, result, std::divides());
  }
  Cursor left = Cursor::broadcasting(inputs[0]->shape, result.shape);
  Cursor right = Cursor::broadcasting(inputs[1]->shape, result.shape);
  with_storage(inputs[0]->element, [&](auto data) {
    const auto& a = inputs[0]->*data;
    const auto& b = inputs[1]->*data;
    if (kind_of(binary.function) == BinaryKind::Comparison) {
      for (int64_t& value : result.integers) value = compare(binary.function, a[left.next()], b[right.next()]);
    } else {
      for (auto& value : result.*data) value = apply(binary.function, a[left.next()], b[right.next()]);
    }
  });
  for (int64_t& value : result.integers) value = wrap(value, result.element);
}

void run(const op::Cast& /*cast*/, const Inputs& inputs, Tensor& result) {
  const Tensor& x = *inputs[0];
  if (is_floating(result.element) && is_floating(x.element)) {
    result.floats = x.floats;
  } else if (is_floating(result.element)) {
    // A 32-bit processor has no instruction that converts 64 bits.
    std::ranges::transform(x.integers, result.floats.begin(), [](int64_t value) {
      const auto low = static_cast<int32_t>(value);
      return low == value ? static_cast<float>(low) : static_cast<float>(static_cast<double>(value));
    });
  }
  for (int64_t i = 0; i < std::ssize(result.integers); ++i) {
    if (result.element == ElementType::Bool) {
      result.integers[i] = x.at(i) != 0 ? 1 : 0;
    } else {
      result.integers[i] = wrap(is_floating(x.element) ? truncate(x.floats[i]) : x.integers[i], result.element);
    }
  }
}

void run(const op::Select& /*select*/, const Inputs& inputs, Tensor& result) {
  with_storage(result.element, [&](auto data) {
    for_each_triple(inputs, result, [&](int64_t i, int64_t condition, int64_t yes, int64_t no) {
      (result.*data)[i] = inputs[0]->integers[condition] != 0 ? (inputs[1]->*data)[yes] : (inputs[2]->*data)[no];
    });
  });
}

void run(const op::Quantize& /*quantize*/, const Inputs& inputs, Tensor& result) {
  const std::pair range = integer_range(result.element);
  for_each_triple(inputs, result, [&](int64_t i, int64_t x, int64_t scale, int64_t zero) {
    const float steps = std::nearbyint(static_cast<float>(inputs[0]->at(x)) / inputs[1]->floats[scale]);
    result.integers[i] = std::clamp(truncate(steps + inputs[2]->at(zero)), range.first, range.second);
  });
}

void run(const op::Dequantize& /*dequantize*/, const Inputs& inputs, Tensor& result) {
  for_each_triple(inputs, result, [&](int64_t i, int64_t x, int64_t scale, int64_t zero) {
    result.floats[i] = static_cast<float>(inputs[0]->at(x) - inputs[2]->at(zero)) * inputs[1]->floats[scale];
  });
}

void run(const op::Scatter& scatter, const Inputs& inputs, Tensor& result) {
  using enum op::BinaryFunction;
  constexpr std::array kFunctions = {Add, Add, Mul, Min, Max};  // by Combination
  const op::BinaryFunction function = kFunctions[static_cast<size_t>(scatter.combination)];
  const Tensor& updates = *inputs[2];
  Shape strides = broadcast_strides(result.shape, result.shape);
  const int64_t step = std::exchange(strides[scatter.axis], 0);
  Cursor rows(updates.shape, strides);
  Cursor indices = Cursor::broadcasting(inputs[1]->shape, updates.shape);
  with_storage(result.element, [&](auto data) {
    result.*data = inputs[0]->*data;
    for (const auto update : updates.*data) {
      const int64_t position = position_of(inputs[1]->integers[indices.next()], result.shape[scatter.axis]);
      auto& value = (result.*data)[rows.next() + position * step];
      value = scatter.combination == op::Combination::Replace ? update : apply(function, value, update);
    }
  });
  for (int64_t& value : result.integers) value = wrap(value, result.element);
}

}  // namespace systola::kernel
