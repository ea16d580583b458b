// The known answers of the 8-bit core's units that compute. Each program loads its input to the start of local memory,
// makes sums, drains them as two digits to the upper half, and stores those.

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "arch/int8/arithmetic.h"
#include "arch/int8/waits.h"
#include "runtime/selftest/known_answers.h"

namespace systola {
namespace int8 {
namespace {

/// The vectors that most trials work on.
constexpr int kRows = 8;
/// Half of the shallowest local memory.
constexpr uint16_t kResults = 2048;

using Sums = std::vector<int64_t>;  ///< vector after vector

class Arithmetic {
 public:
  explicit Arithmetic(const Architecture& arch)
      : lanes_(arch.array_size), depth_(arch.accumulator_depth), noise_(arch) {}

  /// Small numbers show the low bits of the sums, and large ones the high bits.
  std::vector<KnownAnswer> all() {
    return {drained(false),
            drained(true),
            products(kArrayPart, "multiplying small numbers", kRows, 4, Combination::None),
            products(kArrayPart, "multiplying", kRows, kDigitBits, Combination::None),
            products(kDrainPart, "multiplying sums by a tensor", kRows, kDigitBits, Combination::Multiply),
            filtered(kWindowPart, "filtering small numbers", kRows, 4),
            filtered(kWindowPart, "filtering", kRows, kDigitBits),
            maxima(Opcode::Maximum),
            maxima(Opcode::LaneMaximum),
            products(kAccumulatorsPart, "filling the array's", depth_, 4, Combination::None),
            filtered(kAccumulatorsPart, "filling the window engine's", depth_, 4)};
  }

 private:
  /// Appends vectors to the input, and gives their address in local memory.
  uint16_t add(const std::vector<Scalar>& vectors) {
    const auto first = static_cast<uint16_t>(input_.size() / lanes_);
    input_.insert(input_.end(), vectors.begin(), vectors.end());
    return first;
  }

  int8_t digit(int address, size_t index) const { return static_cast<int8_t>(input_[address * lanes_ + index]); }

  /// One that makes nothing, over the first accumulators.
  static Instruction over_accumulators(Opcode opcode, int count) {
    return {.opcode = opcode, .count = static_cast<uint32_t>(count), .accumulator = {0, 1}, .reads_zeros = true};
  }

  KnownAnswer drained(bool uses_table) {
    std::vector<Line> table;
    if (uses_table) table = load_table();
    Instruction zeros = over_accumulators(Opcode::MatMul, kRows);
    body_.push_back(zeros);
    zeros.finishes = true;
    body_.push_back(zeros);
    drain(Unit::Array, Sums(kRows * lanes_), Combination::Add, table);
    return finish(kDrainPart, uses_table ? "following a table" : "adding a tensor and following lines");
  }

  /// In two passes, of which the second counts 256 times if the numbers are large.
  KnownAnswer products(const char* part, const char* task, int count, int bits, Combination combination) {
    Instruction pass = over_accumulators(Opcode::MatMul, count);
    body_.push_back(pass);
    pass.reads_zeros = false;
    pass.loads_constants = true;
    pass.lanes = static_cast<uint8_t>(lanes_);
    pass.source = {add(noise_.vectors(count, bits)), 1};
    Sums sums(count * lanes_);
    for (const bool is_last : {false, true}) {
      pass.constants = add(noise_.vectors(static_cast<int64_t>(lanes_), bits));
      pass.zero_point = static_cast<int8_t>(noise_.number(bits));
      pass.is_high = is_last && bits == kDigitBits;
      pass.finishes = is_last;
      body_.push_back(pass);
      for (size_t i = 0; i < sums.size(); ++i) {
        const size_t lane = i % lanes_;
        for (size_t k = 0; k < lanes_; ++k) {
          const int64_t x = digit(pass.source.first, i - lane + k) - pass.zero_point;
          sums[i] += x * as_weight(digit(pass.constants, lane * lanes_ + k)) * (pass.is_high ? 256 : 1);
        }
      }
    }
    drain(Unit::Array, sums, combination);
    return finish(part, task);
  }

  /// The same for all the taps of the window engine, with a zero before the row and two after it.
  KnownAnswer filtered(const char* part, const char* task, int count, int bits) {
    Instruction pass = over_accumulators(Opcode::Filter, count);
    body_.push_back(pass);
    pass.reads_zeros = false;
    pass.taps = kFilterTaps;
    pass.lead = 1;
    pass.trail = 2;
    pass.source = {add(noise_.vectors(count, bits)), 1};
    Sums sums(count * lanes_);
    for (const bool is_last : {false, true}) {
      pass.constants = add(noise_.vectors(kFilterTaps, bits));
      pass.zero_point = static_cast<int8_t>(noise_.number(bits));
      pass.is_high = is_last && bits == kDigitBits;
      pass.finishes = is_last;
      body_.push_back(pass);
      for (size_t i = 0; i < sums.size(); ++i) {
        for (int tap = 0; tap < kFilterTaps; ++tap) {
          const int item = static_cast<int>(i / lanes_) + tap - pass.lead;
          if (item < 0 || item >= count) continue;
          const int64_t x = digit(pass.source.first + item, i % lanes_) - pass.zero_point;
          sums[i] += x * as_weight(digit(pass.constants + tap, i % lanes_)) * (pass.is_high ? 256 : 1);
        }
      }
    }
    drain(Unit::Window, sums, Combination::None);
    return finish(part, task);
  }

  KnownAnswer maxima(Opcode opcode) {
    body_.push_back(over_accumulators(Opcode::Filter, kRows));
    Instruction pass{.opcode = opcode, .count = kRows, .accumulator = {0, 1}, .wide_source = true};
    if (opcode == Opcode::LaneMaximum) pass.lanes = static_cast<uint8_t>(lanes_);
    Sums sums(kRows * lanes_);
    for (const bool is_last : {false, true}) {
      pass.source = {add(noise_.vectors(kRows)), 1};
      pass.low_source = add(noise_.vectors(kRows));
      pass.finishes = is_last;
      body_.push_back(pass);
      for (size_t i = 0; i < sums.size(); ++i) {
        const size_t first = opcode == Opcode::LaneMaximum ? i - i % lanes_ : i;
        for (size_t k = first; k < first + pass.lanes; ++k) {
          sums[i] = std::max(sums[i], maximum_term(word_of(digit(pass.source.first, k), digit(pass.low_source, k))));
        }
      }
    }
    drain(Unit::Window, sums, Combination::None);
    return finish(kWindowPart, opcode == Opcode::Maximum ? "taking maxima" : "taking maxima across lanes");
  }

  /// Its slopes shrink as its entries' values grow, so that the words stay in range.
  std::vector<Line> load_table() {
    std::vector<Line> table;
    std::vector<Scalar> bytes;
    for (int entry = 0; entry < kTableEntries; ++entry) {
      const int doublings = std::max(entry % (kTableEntries / 2) / 8 - 1, 0);
      table.push_back({noise_.number(kMultiplierBits - 1) >> doublings, noise_.number(kWordBits - 2)});
      for (const int32_t word : {table.back().slope, table.back().intercept}) {
        for (int byte = 0; byte < kEntryBytes / 2; ++byte) bytes.push_back(static_cast<int8_t>(word >> 8 * byte));
      }
    }
    bytes.resize(round_up(bytes.size(), lanes_));
    body_.push_back({.opcode = Opcode::LoadTable, .count = kTableEntries, .source = {add(bytes)}});
    return table;
  }

  /// Of a size that spreads values of so many bits over most of a word.
  LaneParameters make_parameters(int sum_bits, int least_value_bits, bool spans_a_table) {
    LaneParameters lane;
    lane.shift = ceil_div(std::max(sum_bits - kValueBits, 0), kShiftUnit);
    const int value_bits = std::max(sum_bits - kShiftUnit * lane.shift - 1, least_value_bits);
    const int slope_bits = std::min(kWordBits + kSlopeShift - value_bits, kMultiplierBits);
    lane.multiplier = (1 << (kMultiplierBits - 2)) + std::abs(noise_.number(kMultiplierBits - 2));
    lane.offset = noise_.number(spans_a_table ? kValueBits - std::abs(noise_.number(4)) : value_bits - 1);
    lane.positive = (1 << (slope_bits - 2)) + std::abs(noise_.number(slope_bits - 2));
    lane.negative = -(1 << (slope_bits - 2)) - std::abs(noise_.number(slope_bits - 2));
    lane.intercept = noise_.number(kWordBits - 2);
    lane.low += std::abs(noise_.number(kWordBits - 2));
    lane.high -= std::abs(noise_.number(kWordBits - 2));
    return lane;
  }

  /// Takes the sums that the last instruction finished, and works out the answer.
  void drain(Unit unit, const Sums& sums, Combination combination, const std::vector<Line>& table = {}) {
    const auto count = static_cast<uint16_t>(sums.size() / lanes_);
    const int sum_bits =
        1 + ceil_log2(1 + std::abs(std::ranges::max(sums, {}, [](int64_t sum) { return std::abs(sum); })));
    const int least_value_bits = combination == Combination::Add ? kWordBits + 3 : kDigitBits;
    std::vector<LaneParameters> parameters;
    std::vector<Scalar> rows(kParameterRows * lanes_);
    for (size_t lane = 0; lane < lanes_; ++lane) {
      const auto bytes =
          pack_parameters(parameters.emplace_back(make_parameters(sum_bits, least_value_bits, !table.empty())));
      for (size_t row = 0; row < bytes.size(); ++row) rows[row * lanes_ + lane] = bytes[row];
    }
    Instruction drain{.opcode = Opcode::Drain,
                      .unit = unit,
                      .count = count,
                      .constants = add(rows),
                      .result = kResults,
                      .low_result = static_cast<uint16_t>(kResults + count),
                      .combination = combination,
                      .loads_constants = true,
                      .wide_result = true,
                      .uses_table = !table.empty()};
    if (combination != Combination::None) {
      drain.source = {add(noise_.vectors(count)), 1};
      drain.low_source = add(noise_.vectors(count));
      drain.wide_source = true;
    }
    body_.push_back(drain);

    expected_.resize(2 * sums.size());
    for (size_t i = 0; i < sums.size(); ++i) {
      const LaneParameters& lane = parameters[i % lanes_];
      const int operand = drain.wide_source ? word_of(digit(drain.source.first, i), digit(drain.low_source, i)) : 0;
      const int32_t value = drain_value(sums[i], lane, combination, operand);
      const int word =
          limit_word(follow_line(value, table.empty() ? own_line(value, lane) : table[table_entry(value)]), lane);
      expected_[i] = high_digit(word);
      expected_[sums.size() + i] = low_digit(word);
    }
  }

  KnownAnswer finish(const char* part, const char* task) {
    Program program = std::exchange(body_, {});
    program.insert(program.begin(), {.opcode = Opcode::Load, .count = static_cast<uint32_t>(input_.size() / lanes_)});
    program.push_back(
        {.opcode = Opcode::Store, .count = static_cast<uint32_t>(expected_.size() / lanes_), .source = {kResults}});
    return {.part = part,
            .task = task,
            .input = std::exchange(input_, {}),
            .expected = std::exchange(expected_, {}),
            .int8_program = synchronise(program, static_cast<int>(lanes_)).program};
  }

  size_t lanes_;
  int depth_;
  Noise noise_;
  std::vector<Scalar> input_;
  std::vector<Scalar> expected_;
  Program body_;
};

}  // namespace
}  // namespace int8

std::vector<KnownAnswer> int8_answers(const Architecture& arch) { return int8::Arithmetic(arch).all(); }

}  // namespace systola
