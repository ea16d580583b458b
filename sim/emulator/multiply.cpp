// Fixed-point products are summed in doubles that carry kOffset. At that size a double's last place is 1, so each
// addition rounds to the nearest integer with ties to even, exactly as a cell of the array does, and the low bits of
// the double are the result. A product too long for a double is far past saturation.

#include "sim/emulator/multiply.h"

#include <array>
#include <bit>

#include "sim/aligned_vector.h"

// The other targets would add build time and no speed, and scalable vectors cannot be held in arrays.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sim/emulator/multiply.cpp"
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
constexpr bool kIsAvx512 = HWY_TARGET == HWY_AVX3;  // twice the lanes, and twice the registers
constexpr double kOffset = 0x1.8p52;

/// In units of the result's last place.
struct Scaling {
  double input;
  double bias;
  double largest;
};

/// Computes `Columns` host vectors, from lane `first`, of each of `Rows` results. Their chains of additions run side by
/// side, to hide each other's latency.
template <bool Saturates, size_t Rows, size_t Columns>
HWY_INLINE int64_t multiply_block(const Multiplication& operands, const Scaling& scaling, const double* inputs,
                                  int64_t* results, size_t first) {
  constexpr size_t kChains = Rows * Columns;
  const Reals reals;
  const Integers integers;
  const auto offset = hn::Set(reals, kOffset);
  std::array<hn::Vec<Reals>, kChains> sums;
  std::array<hn::Vec<Reals>, kChains> lost_bits;
  const auto saturate = [&](size_t chain) HWY_ATTR {
    if constexpr (Saturates) {
      const auto exact = sums[chain];
      sums[chain] = hn::Max(hn::Min(exact, hn::Set(reals, kOffset + scaling.largest)),
                            hn::Set(reals, kOffset - scaling.largest - 1));
      lost_bits[chain] = hn::Or(lost_bits[chain], hn::Xor(exact, sums[chain]));
    }
  };
  const double* weights = operands.weights + first;
#pragma GCC unroll 8
  for (size_t chain = 0; chain < kChains; ++chain) {
    sums[chain] =
        hn::MulAdd(hn::LoadU(reals, weights + chain % Columns * kLanes), hn::Set(reals, scaling.bias), offset);
    lost_bits[chain] = hn::Zero(reals);
  }
  for (size_t i = 0; i < operands.lanes; ++i) {
    weights += operands.pitch;
#pragma GCC unroll 4
    for (size_t column = 0; column < Columns; ++column) {
      const auto weight = hn::LoadU(reals, weights + column * kLanes);
#pragma GCC unroll 4
      for (size_t row = 0; row < Rows; ++row) {
        const size_t chain = row * Columns + column;
        sums[chain] = hn::MulAdd(hn::Set(reals, inputs[row * operands.pitch + i]), weight, sums[chain]);
        saturate(chain);
      }
    }
  }
  int64_t saturated = 0;
#pragma GCC unroll 8
  for (size_t chain = 0; chain < kChains; ++chain) {
    int64_t* target = results + chain / Columns * operands.accumulator_step + first + chain % Columns * kLanes;
    if (operands.adds) {
      sums[chain] = hn::BitCast(reals, hn::Add(hn::BitCast(integers, sums[chain]), hn::LoadU(integers, target)));
      saturate(chain);
    }
    hn::StoreU(hn::Sub(hn::BitCast(integers, sums[chain]), hn::BitCast(integers, offset)), integers, target);
    if constexpr (Saturates) {
      saturated += hn::CountTrue(integers, hn::Ne(hn::BitCast(integers, lost_bits[chain]), hn::Zero(integers)));
    }
  }
  return saturated;
}

/// Computes `Rows` whole results, from number `vector`. `inputs` is room for as many vectors.
template <bool Saturates, size_t Rows>
HWY_INLINE int64_t multiply_rows(const Multiplication& operands, const Scaling& scaling, double* inputs,
                                 size_t vector) {
  const Reals reals;
  for (size_t row = 0; row < Rows; ++row) {
    const Scalar* source = operands.inputs + (vector + row) * operands.input_step;
    for (size_t i = 0; i < operands.pitch; i += kLanes) {
      const auto values = hn::PromoteTo(reals, hn::LoadU(hn::Rebind<Scalar, Reals>(), source + i));
      hn::StoreU(hn::Mul(values, hn::Set(reals, scaling.input)), reals, inputs + row * operands.pitch + i);
    }
  }
  int64_t* results = operands.accumulators + vector * operands.accumulator_step;
  int64_t saturated = 0;
  size_t first = 0;
  if constexpr (Rows <= 2) {  // a block unrolls eight chains at most
    for (; first + 4 * kLanes <= operands.pitch; first += 4 * kLanes) {
      saturated += multiply_block<Saturates, Rows, 4>(operands, scaling, inputs, results, first);
    }
  }
  for (; first + 2 * kLanes <= operands.pitch; first += 2 * kLanes) {
    saturated += multiply_block<Saturates, Rows, 2>(operands, scaling, inputs, results, first);
  }
  if (first < operands.pitch)
    saturated += multiply_block<Saturates, Rows, 1>(operands, scaling, inputs, results, first);
  return saturated;
}

template <bool Saturates>
int64_t multiply_fixed(const Multiplication operands, const Scaling scaling) {
  // With sixteen registers, saturating leaves none for a second row.
  constexpr size_t kRows = kIsAvx512 ? 4 : Saturates ? 1 : 2;
  thread_local AlignedVector<double> room;
  room.resize(kRows * operands.pitch);
  double* inputs = room.data();
  int64_t saturated = 0;
  size_t vector = 0;
  for (; vector + kRows <= operands.count; vector += kRows) {
    saturated += multiply_rows<Saturates, kRows>(operands, scaling, inputs, vector);
  }
  for (; vector < operands.count; ++vector) {
    saturated += multiply_rows<Saturates, 1>(operands, scaling, inputs, vector);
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

int64_t multiply(const Multiplication& operands, const NumberFormat& format, bool has_wide_sums) {
  if (format.is_float()) {
    multiply_floats(operands);
    return 0;
  }
  const auto one = static_cast<double>(1 << format.fraction_bits);
  if (has_wide_sums) return multiply_fixed<false>(operands, {one, one * one, 0});
  return multiply_fixed<true>(operands, {1, one, format.largest() * one});
}

}  // namespace
}  // namespace systola::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systola {

HWY_EXPORT(multiply);

int64_t multiply_vectors(const Multiplication& operands, const NumberFormat& format, bool has_wide_sums) {
  return HWY_DYNAMIC_DISPATCH(multiply)(operands, format, has_wide_sums);
}

}  // namespace systola
#endif
