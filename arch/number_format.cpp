#include "arch/number_format.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace systola {
namespace {

constexpr std::array<NumberFormat, 6> kFormats = {{
    {DataType::Fp8Bp4, "FP8BP4", 8, 4, 1},
    {DataType::Fp16Bp8, "FP16BP8", 16, 8, 2},
    {DataType::Fp18Bp10, "FP18BP10", 18, 10, 4},
    {DataType::Fp32Bp16, "FP32BP16", 32, 16, 4},
    {DataType::Float32, "FLOAT32", 32, 0, 4},
    {DataType::Int8, "INT8", 8, 0, 1},
}};

float as_float(Scalar value) { return std::bit_cast<float>(value); }

/// Calls `action` with how far each stored byte is shifted in a value, as constants, since the emulator spends much of
/// its time on them. Floats are big-endian, as Tensil writes them.
template <typename Action>
void with_byte_shifts(const NumberFormat& format, Action action) {
  if (format.is_float()) return action(std::integer_sequence<int, 24, 16, 8, 0>());
  if (format.stored_bytes == 4) return action(std::integer_sequence<int, 0, 8, 16, 24>());
  if (format.stored_bytes == 2) return action(std::integer_sequence<int, 0, 8>());
  action(std::integer_sequence<int, 0>());
}

}  // namespace

std::span<const NumberFormat> number_formats() { return std::span(kFormats).first(kFormats.size() - 1); }

const NumberFormat& format_of(DataType type) { return kFormats.at(static_cast<size_t>(type)); }

Scalar NumberFormat::from_real(double value) const {
  if (is_float()) return std::bit_cast<Scalar>(static_cast<float>(value));
  if (std::isnan(value)) return 0;
  const auto limit = static_cast<double>(int64_t{1} << (bits - 1));
  const double scaled = std::clamp(value * (1 << fraction_bits) + 0.5, -limit, limit - 1);
  const auto truncated = static_cast<Scalar>(scaled);
  return truncated - (scaled < truncated ? 1 : 0);
}

double NumberFormat::to_real(Scalar value) const {
  return is_float() ? as_float(value) : static_cast<double>(value) / (1 << fraction_bits);
}

double NumberFormat::largest() const {
  return is_float() ? std::numeric_limits<float>::max() : to_real(static_cast<Scalar>((int64_t{1} << (bits - 1)) - 1));
}

Scalar NumberFormat::mac(Scalar x, Scalar w, Scalar s) const {
  if (is_float()) return std::bit_cast<Scalar>(as_float(x) * as_float(w) + as_float(s));
  const int64_t exact = int64_t{x} * w + (int64_t{s} << fraction_bits);
  return static_cast<Scalar>(saturate(shift_right_to_even(exact, fraction_bits), bits));
}

Scalar NumberFormat::add(Scalar a, Scalar b) const {
  if (is_float()) return std::bit_cast<Scalar>(as_float(a) + as_float(b));
  return static_cast<Scalar>(saturate(int64_t{a} + b, bits));
}

Bytes NumberFormat::store(std::span<const Scalar> values) const {
  Bytes bytes(values.size() * stored_bytes);
  const auto mask = static_cast<uint32_t>((uint64_t{1} << bits) - 1);
  with_byte_shifts(
      *this, [&]<int... Shifts>(std::integer_sequence<int, Shifts...>) {
        uint8_t* next = bytes.data();
        for (const Scalar value : values) ((*next++ = (static_cast<uint32_t>(value) & mask) >> Shifts), ...);
      });
  return bytes;
}

std::vector<Scalar> NumberFormat::load(std::span<const uint8_t> bytes) const {
  std::vector<Scalar> values(bytes.size() / stored_bytes);
  with_byte_shifts(
      *this, [&, spare = 32 - bits ]<int... Shifts>(std::integer_sequence<int, Shifts...>) {
        const uint8_t* next = bytes.data();
        for (Scalar& value : values) {
          uint32_t word = 0;
          ((word |= uint32_t{*next++} << Shifts), ...);
          value = static_cast<Scalar>(word << spare) >> spare;  // sign_extend's 64-bit shifts do not vectorise
        }
      });
  return values;
}

}  // namespace systola
