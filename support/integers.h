#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace systola {

using Bytes = std::vector<uint8_t>;

/// For a numerator that is not negative.
template <typename T>
constexpr T ceil_div(T numerator, T denominator) {
  return (numerator + denominator - 1) / denominator;
}

template <typename T>
constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// The base-2 logarithm, rounded up: the bits that address `count` things.
constexpr int ceil_log2(int64_t count) {
  return count <= 1 ? 0 : static_cast<int>(std::bit_width(static_cast<uint64_t>(count - 1)));
}

/// The nearest value that a two's complement number of `bits` bits holds.
constexpr int64_t saturate(int64_t value, int bits) {
  const int64_t high = (int64_t{1} << (bits - 1)) - 1;
  if (value > high) return high;
  return value < -high - 1 ? -high - 1 : value;
}

/// The low `bits` bits, read as a two's complement number.
constexpr int64_t sign_extend(int64_t value, int bits) {
  return static_cast<int64_t>(static_cast<uint64_t>(value) << (64 - bits)) >> (64 - bits);
}

/// value / 2^shift, to the nearest integer with ties to even. `shift` is at least 1.
constexpr int64_t shift_right_to_even(int64_t value, int shift) {
  return (value + (int64_t{1} << (shift - 1)) - 1 + ((value >> shift) & 1)) >> shift;
}

}  // namespace systola
