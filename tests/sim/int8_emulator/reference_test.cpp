// The emulator against the manual's words, taken one lane at a time.

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <array>
#include <deque>
#include <map>
#include <set>

#include "arch/int8/arithmetic.h"
#include "arch/int8/encoding.h"
#include "arch/int8/fields.h"
#include "arch/isa/identity.h"
#include "sim/emulator.h"
#include "tests/sim/int8_emulator/programs.h"
#include "tests/sim/random_int8_program.h"

namespace systola::int8 {
namespace {

/// It has no junk: reading what was never written throws.
class Reference {
 public:
  explicit Reference(const RandomCase& random) : arch_(random.artifacts.arch), lanes_(arch_.array_size) {
    fill(drams_[0], random.artifacts.inputs[0].base, random.inputs[0]);
    fill(drams_[1], random.artifacts.constants[0].base, random.artifacts.constants[0].bytes);
    for (const Instruction& instruction : decode_program(random.artifacts.program)) execute(instruction);
  }

  Bytes output(const Region& region) const {
    Bytes bytes;
    for (int64_t i = 0; i < region.size; ++i) {
      for (const int8_t digit : drams_[0].at(region.base + i)) bytes.push_back(digit);
    }
    return bytes;
  }

  int64_t words = 0;
  int64_t limited_words = 0;

 private:
  using Digits = std::vector<int8_t>;
  using Sums = std::vector<int64_t>;
  using Vectors = std::map<int64_t, Digits>;

  void fill(Vectors& memory, int64_t first, const Bytes& bytes) const {
    for (size_t i = 0; i < bytes.size(); ++i) memory[first + i / lanes_].push_back(static_cast<int8_t>(bytes[i]));
  }

  void execute(const Instruction& it) {
    const int first = it.source.first;
    if (it.opcode == Opcode::MatMul && it.loads_constants && !it.reads_zeros) {
      tile_.assign(lanes_, Digits(lanes_));
      for (int j = 0; j < it.lanes; ++j) tile_[j] = local_.at(it.constants + j);
    }
    if (it.opcode == Opcode::Drain && it.loads_constants) load_parameters(it.constants);
    for (int row = 0; row < it.rows; ++row) {
      for (int i = 0; i < static_cast<int>(it.count); ++i) {
        switch (it.opcode) {
          case Opcode::Load: local_[first + i] = drams_.at(it.target).at(it.number + i); break;
          case Opcode::Store: drams_.at(it.target)[it.number + i] = local_.at(first + i); break;
          case Opcode::Drain: drain_item(it, i); break;
          case Opcode::LoadTable: tables_[it.number + i] = {half(first, 2 * i), half(first, 2 * i + 1)}; break;
          case Opcode::Identify:
            local_[first].assign(lanes_, 0);
            local_[first][0] = static_cast<int8_t>(identity_of(arch_).at(it.number));
            break;
          case Opcode::NoOp:
          case Opcode::Configure: break;
          default: sum_item(it, row, i);
        }
      }
    }
  }

  int32_t half(int first, int number) const {
    int64_t value = 0;
    for (int k = 0; k < 4; ++k) {
      const int byte = 4 * number + k;
      value |= int64_t{static_cast<uint8_t>(local_.at(first + byte / lanes_)[byte % lanes_])} << 8 * k;
    }
    return static_cast<int32_t>(wrap(value, 18));
  }

  void load_parameters(int first) {
    parameters_.resize(lanes_);
    for (int lane = 0; lane < lanes_; ++lane) {
      int at = 0;
      for_each_parameter(parameters_[lane], [&](int32_t& member, int bits) {
        int64_t value = 0;
        for (int bit = 0; bit < bits; ++bit, ++at) value |= (local_.at(first + at / 8)[lane] >> at % 8 & 1) << bit;
        member = static_cast<int32_t>(bits == 2 ? value : wrap(value, bits));
      });
    }
  }

  std::vector<int> source_words(const Instruction& it, int row, int i) const {
    const int address = it.source.at(row, i);
    const Digits& high = local_.at(address);
    const Digits low = it.wide_source ? local_.at(address - it.source.first + it.low_source) : Digits(lanes_);
    std::vector<int> result(lanes_);
    for (int lane = 0; lane < lanes_; ++lane) result[lane] = word_of(high[lane], low[lane]);
    return result;
  }

  void sum_item(const Instruction& it, int row, int i) {
    std::map<int, Sums>& accumulators = accumulators_[*unit_of(it)];
    if (it.reads_zeros && !it.finishes) accumulators[it.accumulator.at(row, i)] = Sums(lanes_);
    Sums& sum = accumulators.at(it.accumulator.at(row, i));
    const int gain = it.is_high ? 256 : 1;
    if (it.opcode == Opcode::MatMul && !it.reads_zeros) {
      const int8_t* x = local_.at(it.source.at(row, i)).data();
      for (int j = 0; j < lanes_; ++j) {
        const int8_t* column = tile_.at(j).data();
        int64_t dot = 0;
        for (int k = 0; k < lanes_; ++k) dot += int64_t{x[k] - it.zero_point} * (column[k] == -128 ? -127 : column[k]);
        sum[j] += gain * dot;
      }
    } else if (it.opcode == Opcode::Filter && !it.reads_zeros) {
      for (int tap = 0; tap < it.taps; ++tap) {
        const int input = i + tap - it.lead;
        if (input < 0 || input >= it.filter_inputs()) continue;
        const Digits& x = local_.at(it.source.at(row, input));
        const Digits& weights = local_.at(it.constants + tap);
        for (int j = 0; j < lanes_; ++j) sum[j] += int64_t{gain} * (x[j] - it.zero_point) * as_weight(weights[j]);
      }
    } else if (!it.reads_zeros) {
      std::vector<int> word = source_words(it, row, i);
      if (it.opcode == Opcode::LaneMaximum) word.assign(lanes_, int{*std::max_element(&word[0], &word[0] + it.lanes)});
      for (int j = 0; j < lanes_; ++j) sum[j] = 256 * std::max<int64_t>(word[j] + 32768, sum[j] >> 8 & 0xFFFF);
    }
    for (int64_t& value : sum) {
      value = wrap(value, 36);
    }
    if (it.finishes) finished_.push_back(std::exchange(sum, Sums(lanes_)));
  }

  void drain_item(const Instruction& it, int i) {
    const std::vector<int> operand =
        it.combination == Combination::None ? std::vector<int>(lanes_) : source_words(it, 0, i);
    Digits high(lanes_);
    Digits low(lanes_);
    for (int j = 0; j < lanes_; ++j) {
      const LaneParameters& lane = parameters_.at(j);
      const int32_t value = drain_value(finished_.at(0)[j], lane, it.combination, operand[j]);
      const int64_t free = follow_line(
          value, it.uses_table ? tables_.at(it.target * kTableEntries + table_entry(value)) : own_line(value, lane));
      const int word = limit_word(free, lane);
      high[j] = high_digit(word);
      low[j] = low_digit(word);
      limited_words += word == free ? 0 : 1;
    }
    words += lanes_;
    finished_.pop_front();
    local_[it.result + i] = high;
    if (it.wide_result) local_[it.low_result + i] = low;
  }

  Architecture arch_;
  int lanes_;
  std::array<Vectors, 2> drams_;
  Vectors local_;
  ByUnit<std::map<int, Sums>> accumulators_;
  std::vector<Digits> tile_;
  std::deque<Sums> finished_;
  std::vector<LaneParameters> parameters_;
  std::map<uint32_t, Line> tables_;
};

TEST(Int8Emulator, RunsRandomProgramsAsDefinedWithEveryInstructionSetOfTheHost) {
  int64_t words = 0;
  int64_t limited_words = 0;
  for (const uint64_t seed : test_seeds(24)) {
    const int lanes = std::array{8, 16, 24, 8, 32, 40, 8, 64}.at(seed % 8);
    const RandomCase random = random_int8_case(small_core(lanes), seed);
    const Reference reference(random);
    const Bytes expected = reference.output(random.artifacts.outputs[0]);
    words += reference.words;
    limited_words += reference.limited_words;
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      Emulator emulator;
      emulator.load(random.artifacts);
      emulator.start(random.inputs);
      EXPECT_TRUE(emulator.finish().at(0) == expected) << "seed " << seed << " on " << hwy::TargetName(target);
    }
    hwy::SetSupportedTargetsForTest(0);
  }
  EXPECT_LT(limited_words, words / 2) << "a limited word hides its sum";
}

TEST(Int8RandomPrograms, SetEveryBitOfEveryField) {
  Architecture arch = small_core(64);
  arch.local_depth = 1 << kLocalAddressBits;
  arch.accumulator_depth = 1 << kAccumulatorAddressBits;
  std::map<std::pair<Opcode, std::string>, int64_t> unset;
  for (uint64_t seed = 1; seed <= 40; ++seed) {
    for (const Instruction& it : decode_program(random_int8_case(arch, seed).artifacts.program)) {
      for_each_field(it, [&](const Field& field, auto member) {
        const auto entry = unset.try_emplace({it.opcode, field.name}, (int64_t{1} << field.bits) - 1).first;
        entry->second &= ~(static_cast<int64_t>(member) - field.least);
      });
    }
  }
  // These are limited by the memories of a test, or by what the driver alone may configure.
  const std::set<std::string> partial{"address", "count", "rows", "byte", "register_number", "value", "unit"};
  std::set<Opcode> opcodes;
  for (const auto& [field, bits] : unset) {
    opcodes.insert(field.first);
    if (!partial.contains(field.second)) {
      EXPECT_EQ(bits, 0) << field.second << " of opcode " << static_cast<int>(field.first);
    }
  }
  EXPECT_EQ(opcodes.size(), 11);
}

}  // namespace
}  // namespace systola::int8
