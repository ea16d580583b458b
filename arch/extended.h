#pragma once

// The arithmetic of an extended architecture, one lane at a time. With B the bits of a scalar and f its fraction bits:
//
// An accumulator is `accumulator_bits` wide, has 2f fraction bits, and wraps. Stock instructions keep their meaning at
// that precision: MatMul gives widen(row 0) plus exact products; DataMove widens on the way in and narrows on the way
// out; SIMD narrows what it reads, works as on a stock core, and widens what it writes or adds.
//
// LoadParameters reads consecutive rows of local memory. Lane j of each row belongs to lane j of the machine.

#include <algorithm>
#include <array>
#include <cstdint>

#include "arch/instruction.h"
#include "arch/number_format.h"

namespace systola {

inline int64_t widen(Scalar value, const NumberFormat& format) { return int64_t{value} << format.fraction_bits; }

inline Scalar narrow(int64_t accumulator, const NumberFormat& format) {
  return static_cast<Scalar>(saturate(shift_right_to_even(accumulator, format.fraction_bits), format.bits));
}

/// A long parameter has B + 7 bits, the wide side of a DSP, and takes two rows: its low B bits, then the rest.
constexpr int kLongExtraBits = 7;

inline std::array<Scalar, 2> split_long(int32_t value, int bits) {
  return {static_cast<Scalar>(sign_extend(value, bits)), value >> bits};
}

inline int32_t join_long(Scalar low, Scalar high, int bits) {
  return static_cast<int32_t>(sign_extend((int64_t{high} << bits) | (low & ((1 << bits) - 1)), bits + kLongExtraBits));
}

/// Load writes, or adds, x * multiplier. ParameterSet::Load is that one long parameter.
constexpr int kLoadParameterRows = 2;

/// ParameterSet::Drain.
struct DrainParameters {
  Scalar shift = 0;       ///< the low five bits count
  Scalar multiplier = 0;  ///< B - 1 fraction bits
  int32_t offset = 0;     ///< long, with kDrainGuardBits fraction bits; the drain truncates, so add a half to round
  Scalar slope = 0;       ///< B - 3 fraction bits
  Scalar low = 0;
  Scalar high = 0;
};
constexpr int kDrainGuardBits = 5;

enum class DrainRow : uint8_t { Shift, Multiplier, OffsetLow, OffsetHigh, Slope, Low, High };
constexpr int kDrainParameterRows = 7;

/// One lane of each row.
inline std::array<Scalar, kDrainParameterRows> drain_rows(const DrainParameters& parameters, int bits) {
  std::array<Scalar, kDrainParameterRows> rows{};
  const auto at = [&](DrainRow row) -> Scalar& { return rows[static_cast<size_t>(row)]; };
  at(DrainRow::Shift) = parameters.shift;
  at(DrainRow::Multiplier) = parameters.multiplier;
  at(DrainRow::OffsetLow) = split_long(parameters.offset, bits)[0];
  at(DrainRow::OffsetHigh) = split_long(parameters.offset, bits)[1];
  at(DrainRow::Slope) = parameters.slope;
  at(DrainRow::Low) = parameters.low;
  at(DrainRow::High) = parameters.high;
  return rows;
}

/// The other way. `lane_of_row(r)` is the lane's value in row r.
template <typename LaneOfRow>
DrainParameters drain_parameters(LaneOfRow lane_of_row, int bits) {
  const auto at = [&](DrainRow row) { return lane_of_row(static_cast<int>(row)); };
  return {.shift = at(DrainRow::Shift),
          .multiplier = at(DrainRow::Multiplier),
          .offset = join_long(at(DrainRow::OffsetLow), at(DrainRow::OffsetHigh), bits),
          .slope = at(DrainRow::Slope),
          .low = at(DrainRow::Low),
          .high = at(DrainRow::High)};
}

/// ParameterSet::Table: entry k has its intercept in row 2k and its slope, with B - 3 fraction bits, in row 2k + 1.
constexpr int kTableEntries = 128;
constexpr int kTableParameterRows = 2 * kTableEntries;

/// The only count that a LoadParameters of this set may have.
constexpr int parameter_rows(ParameterSet set) {
  if (set == ParameterSet::Load) return kLoadParameterRows;
  return set == ParameterSet::Drain ? kDrainParameterRows : kTableParameterRows;
}

/// The first half of a drain: accumulator * multiplier / 2^(shift + B + 4) + offset / 32, not yet saturated.
inline int64_t drain_rescale(int64_t accumulator, const DrainParameters& parameters, int bits) {
  const int64_t shifted = saturate(accumulator >> (parameters.shift & 31), bits + kLongExtraBits);
  return (shifted * parameters.multiplier + (int64_t{parameters.offset} << (bits - 1))) >> (bits - 1 + kDrainGuardBits);
}

/// Segments are spaced like floating-point numbers, eight to an octave, so one table is fine near zero, where
/// activations bend, and still spans the whole range. Entries from 64 serve negative values.
inline int table_entry(Scalar value, int bits) {
  const auto top = static_cast<uint32_t>((int64_t{value < 0 ? ~value : value} << 10) >> (bits - 1));
  const int octave = std::max(0, static_cast<int>(std::bit_width(top)) - 4);
  return (value < 0 ? 64 : 0) + 8 * octave + static_cast<int>(top >> octave);
}

inline Scalar apply_line(Scalar value, Scalar intercept, Scalar slope, int bits) {
  const int64_t product = (int64_t{value} * slope + (int64_t{1} << (bits - 4))) >> (bits - 3);
  return static_cast<Scalar>(saturate(intercept + product, bits));
}

/// What a Drain writes to one lane; with kDrainMaximum, the larger of this and what is there.
/// `table_row(r)` is that lane of row r of the table.
template <typename TableRow>
Scalar drain(int64_t accumulator, const DrainParameters& parameters, DrainActivation activation, TableRow table_row,
             int bits) {
  auto value = static_cast<Scalar>(saturate(drain_rescale(accumulator, parameters, bits), bits));
  if (activation == DrainActivation::Slope && value < 0) value = apply_line(value, 0, parameters.slope, bits);
  if (activation == DrainActivation::Table) {
    const int entry = table_entry(value, bits);
    value = apply_line(value, table_row(2 * entry), table_row(2 * entry + 1), bits);
  }
  return std::min(std::max(value, parameters.low), parameters.high);
}

}  // namespace systola
