// Fixed-point products are summed in doubles that carry kOffset. At that size a double's last place is 1, so each
// addition rounds to the nearest integer with ties to even, exactly as a cell of the array does, and the low bits of
// the double are the result. A product too long for a double is far past saturation.

#include "sim/multiply.h"

#include <array>
#include <bit>
#include <vector>

// More targets would add build time and no speed, and scalable vectors cannot be held in arrays.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sim/multiply.cpp"
#include <hwy/foreach_target.h>
// Highway requires this order.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systola::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Reals = hn::CappedTag<double, kHostLanes>;
using Integers = hn::RebindToSigned<Reals>;
constexpr size_t kLanes = hn::MaxLanes(Reals());
constexpr double kOffset = 0x1.8p52;

/// In units of the result's last place.
struct Scaling {
  double input;
  double bias;
  double largest;
};

/// Computes `Columns` host vectors of one result from lane `first`, side by side to hide the latency of each chain.
template <bool Saturates, size_t Columns>
HWY_INLINE int64_t multiply_columns(const Multiplication& operands, const Scaling& scaling, const double* input,
                                    int64_t* result, size_t first) {
  const Reals reals;
  const Integers integers;
  const auto offset = hn::Set(reals, kOffset);
  std::array<hn::Vec<Reals>, Columns> sums;
  std::array<hn::Vec<Reals>, Columns> lost_bits;
  const auto saturate = [&](size_t column) HWY_ATTR {
    if constexpr (Saturates) {
      const auto exact = sums[column];
      sums[column] = hn::Max(hn::Min(exact, hn::Set(reals, kOffset + scaling.largest)),
                             hn::Set(reals, kOffset - scaling.largest - 1));
      lost_bits[column] = hn::Or(lost_bits[column], hn::Xor(exact, sums[column]));
    }
  };
  const double* row = operands.weights + first;
#pragma GCC unroll 4
  for (size_t column = 0; column < Columns; ++column) {
    sums[column] = hn::MulAdd(hn::LoadU(reals, row + column * kLanes), hn::Set(reals, scaling.bias), offset);
    lost_bits[column] = hn::Zero(reals);
  }
  for (size_t i = 0; i < operands.lanes; ++i) {
    row += operands.pitch;
    const auto x = hn::Set(reals, input[i]);
#pragma GCC unroll 4
    for (size_t column = 0; column < Columns; ++column) {
      sums[column] = hn::MulAdd(x, hn::LoadU(reals, row + column * kLanes), sums[column]);
      saturate(column);
    }
  }
  int64_t saturated = 0;
#pragma GCC unroll 4
  for (size_t column = 0; column < Columns; ++column) {
    int64_t* target = result + first + column * kLanes;
    if (operands.adds) {
      sums[column] = hn::BitCast(reals, hn::Add(hn::BitCast(integers, sums[column]), hn::LoadU(integers, target)));
      saturate(column);
    }
    hn::StoreU(hn::Sub(hn::BitCast(integers, sums[column]), hn::BitCast(integers, offset)), integers, target);
    if constexpr (Saturates) {
      saturated += hn::CountTrue(integers, hn::Ne(hn::BitCast(integers, lost_bits[column]), hn::Zero(integers)));
    }
  }
  return saturated;
}

template <bool Saturates>
int64_t multiply_fixed(const Multiplication operands, const Scaling scaling, double* input) {
  const Reals reals;
  int64_t saturated = 0;
  for (size_t vector = 0; vector < operands.count; ++vector) {
    const Scalar* source = operands.inputs + vector * operands.input_step;
    for (size_t i = 0; i < operands.pitch; i += kLanes) {
      const auto values = hn::PromoteTo(reals, hn::LoadU(hn::Rebind<Scalar, Reals>(), source + i));
      hn::StoreU(hn::Mul(values, hn::Set(reals, scaling.input)), reals, input + i);
    }
    int64_t* result = operands.accumulators + vector * operands.accumulator_step;
    size_t first = 0;
    for (; first + 4 * kLanes <= operands.pitch; first += 4 * kLanes) {
      saturated += multiply_columns<Saturates, 4>(operands, scaling, input, result, first);
    }
    for (; first + 2 * kLanes <= operands.pitch; first += 2 * kLanes) {
      saturated += multiply_columns<Saturates, 2>(operands, scaling, input, result, first);
    }
    if (first < operands.pitch) saturated += multiply_columns<Saturates, 1>(operands, scaling, input, result, first);
  }
  return saturated;
}

void multiply_floats(const Multiplication operands) {
  const hn::Rebind<float, Reals> floats;
  std::array<float, kLanes> sums{};
  for (size_t vector = 0; vector < operands.count; ++vector) {
    const Scalar* input = operands.inputs + vector * operands.input_step;
    int64_t* result = operands.accumulators + vector * operands.accumulator_step;
    for (size_t first = 0; first < operands.lanes; first += kLanes) {
      const auto weights = [&](size_t row) HWY_ATTR {
        return hn::DemoteTo(floats, hn::LoadU(Reals(), operands.weights + row * operands.pitch + first));
      };
      auto sum = weights(0);
      for (size_t i = 0; i < operands.lanes; ++i) {
        sum = hn::Add(hn::Mul(hn::Set(floats, std::bit_cast<float>(input[i])), weights(i + 1)), sum);
      }
      hn::StoreU(sum, floats, sums.data());
      for (size_t lane = 0; lane < kLanes; ++lane) {
        if (operands.adds) sums[lane] += std::bit_cast<float>(static_cast<Scalar>(result[first + lane]));
        result[first + lane] = std::bit_cast<Scalar>(sums[lane]);
      }
    }
  }
}

int64_t multiply(const Multiplication& operands, const NumberFormat& format, bool extended) {
  if (format.is_float()) {
    multiply_floats(operands);
    return 0;
  }
  thread_local std::vector<double> input;
  input.resize(operands.pitch);
  const auto one = static_cast<double>(1 << format.fraction_bits);
  if (extended) return multiply_fixed<false>(operands, {one, one * one, 0}, input.data());
  return multiply_fixed<true>(operands, {1, one, format.largest() * one}, input.data());
}

}  // namespace
}  // namespace systola::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systola {

HWY_EXPORT(multiply);

int64_t multiply_vectors(const Multiplication& operands, const NumberFormat& format, bool extended) {
  return HWY_DYNAMIC_DISPATCH(multiply)(operands, format, extended);
}

}  // namespace systola
#endif
