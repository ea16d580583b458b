#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "support/integers.h"

namespace systola {

enum class DataType : uint8_t { Fp8Bp4, Fp16Bp8, Fp18Bp10, Fp32Bp16, Float32, Int8 };

/// A number as the machine holds it: a sign-extended fixed-point value, or the bits of a float.
using Scalar = int32_t;

/// The arithmetic and the storage of one data type.
struct NumberFormat {
  DataType type;
  std::string_view name;  ///< as a .tarch spells it
  int bits;
  int fraction_bits;
  int stored_bytes;

  bool is_float() const { return type == DataType::Float32; }

  /// Rounds half up and saturates.
  Scalar from_real(double value) const;
  double to_real(Scalar value) const;
  /// The largest real number that the format holds.
  double largest() const;

  /// x * w + s. Fixed point rounds once, with ties to even, and saturates; a float rounds the product, then the sum.
  Scalar mac(Scalar x, Scalar w, Scalar s) const;
  Scalar add(Scalar a, Scalar b) const;

  /// The bytes that stand for `values` in DRAM and in a .tdata.
  Bytes store(std::span<const Scalar> values) const;
  std::vector<Scalar> load(std::span<const uint8_t> bytes) const;
};

/// Those of Tensil's instruction set, which leaves out Int8.
std::span<const NumberFormat> number_formats();
const NumberFormat& format_of(DataType type);

}  // namespace systola
