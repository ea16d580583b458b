#pragma once

// The arithmetic of the 8-bit core, as docs/int8-instructions.md states it.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "arch/int8/instruction.h"

namespace systola::int8 {

constexpr int kAccumulatorBits = 36;
constexpr int kDigitBits = 8;
constexpr int kLargestWeight = 127;

/// The value is limited to what so many bits hold.
constexpr int64_t saturate(int64_t value, int bits) {
  return std::clamp(value, -(int64_t{1} << (bits - 1)), (int64_t{1} << (bits - 1)) - 1);
}

/// Only its low bits are kept.
constexpr int64_t wrap(int64_t value, int bits) {
  return static_cast<int64_t>(static_cast<uint64_t>(value) << (64 - bits)) >> (64 - bits);
}

/// Two weights share a multiplier, in which -128 would borrow from its neighbour.
constexpr int as_weight(int8_t digit) { return std::max<int>(digit, -kLargestWeight); }

/// Two signed digits spell high + low / 256, so the high one alone is that number rounded. The drain and the maxima
/// work on words, which are 256 times that number plus 128, and so fill 16 bits exactly.
constexpr int kWordBias = 128;
constexpr int word_of(int8_t high, int8_t low = 0) { return 256 * high + low + kWordBias; }
constexpr int8_t high_digit(int word) { return static_cast<int8_t>(word >> kDigitBits); }
constexpr int8_t low_digit(int word) { return static_cast<int8_t>((word & 255) - kWordBias); }

/// What a word counts as in an accumulator that collects a maximum. It is never below an empty accumulator.
constexpr int64_t maximum_term(int word) { return int64_t{word + 32768} << kDigitBits; }

constexpr int kSumBits = 25;  ///< of an accumulator after its shift
constexpr int kShiftUnit = 4;
constexpr int kMultiplierBits = 18;  ///< also of a slope, and of a table's intercept
constexpr int kMultiplierShift = 18;
constexpr int kValueBits = 24;
constexpr int kSlopeShift = 16;
constexpr int kWordBits = 16;
constexpr int kAddedOperandGain = 4;
constexpr int kMultipliedOperandGain = 2;

/// What the drain knows about one lane. In local memory the fields follow each other from bit 0 of the lane's first
/// row, in this order.
struct LaneParameters {
  int32_t multiplier = 0;  ///< 18 bits
  int32_t shift = 0;       ///< 2 bits, unsigned, in units of kShiftUnit
  int32_t offset = 0;      ///< 24 bits
  int32_t positive = 0;    ///< 18 bits
  int32_t negative = 0;    ///< 18 bits
  int32_t intercept = 0;   ///< 16 bits
  int32_t low = -32768;    ///< 16 bits
  int32_t high = 32767;    ///< 16 bits

  bool operator==(const LaneParameters&) const = default;
};

constexpr int kParameterRows = 16;

/// Calls `visit(member, bits)` for each field, in order.
template <typename Parameters, typename Visit>
constexpr void for_each_parameter(Parameters& lane, Visit visit) {
  visit(lane.multiplier, kMultiplierBits);
  visit(lane.shift, 2);
  visit(lane.offset, kValueBits);
  visit(lane.positive, kMultiplierBits);
  visit(lane.negative, kMultiplierBits);
  visit(lane.intercept, kWordBits);
  visit(lane.low, kWordBits);
  visit(lane.high, kWordBits);
}

/// The lane's byte of each row.
constexpr std::array<int8_t, kParameterRows> pack_parameters(const LaneParameters& lane) {
  std::array<int8_t, kParameterRows> rows{};
  int at = 0;
  for_each_parameter(lane, [&](int32_t value, int bits) {
    for (int bit = 0; bit < bits; ++bit, ++at) {
      rows[at / 8] = static_cast<int8_t>(rows[at / 8] | (value >> bit & 1) << at % 8);
    }
  });
  return rows;
}

struct Line {
  int32_t slope = 0;
  int32_t intercept = 0;

  bool operator==(const Line&) const = default;
};

/// A table has this many entries, of which the first kUsedEntries of each half can be reached.
constexpr int kTableEntries = 256;
constexpr int kUsedEntries = 88;
constexpr int kTables = 2;
/// In local memory, the slope and then the intercept, each as the low 18 bits of four little-endian bytes.
constexpr int kEntryBytes = 8;
constexpr int kFinestEntryBits = 10;

/// Entries are spaced like floating-point numbers, eight to each doubling. The second half serves negative values.
constexpr int table_entry(int32_t value) {
  const auto steps = static_cast<uint32_t>(value < 0 ? ~value : value) >> kFinestEntryBits;
  const int doublings = std::max(static_cast<int>(std::bit_width(steps)) - 4, 0);
  return (value < 0 ? kTableEntries / 2 : 0) + 8 * doublings + static_cast<int>(steps >> doublings);
}

/// The first half of the drain. `operand` is a word.
constexpr int32_t drain_value(int64_t sum, const LaneParameters& lane, Combination combination, int operand) {
  const int64_t factor =
      lane.multiplier + (combination == Combination::Multiply ? kMultipliedOperandGain * operand : 0);
  const int64_t addend = lane.offset + (combination == Combination::Add ? kAddedOperandGain * operand : 0);
  const int64_t product = saturate(sum >> (kShiftUnit * lane.shift), kSumBits) * wrap(factor, kMultiplierBits);
  return static_cast<int32_t>(saturate((product >> kMultiplierShift) + addend, kValueBits));
}

/// The line that a value takes when there is no table.
constexpr Line own_line(int32_t value, const LaneParameters& lane) {
  return {value < 0 ? lane.negative : lane.positive, lane.intercept};
}

/// The second half, before its limits.
constexpr int64_t follow_line(int32_t value, const Line& line) {
  return ((int64_t{value} * line.slope + (1 << (kSlopeShift - 1))) >> kSlopeShift) + line.intercept;
}

/// The word that the drain writes.
constexpr int limit_word(int64_t word, const LaneParameters& lane) {
  return static_cast<int>(word > lane.high ? lane.high : std::max<int64_t>(word, lane.low));
}

}  // namespace systola::int8
