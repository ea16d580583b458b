#include "sim/int8/machine.h"

#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "arch/int8/arithmetic.h"
#include "arch/isa/identity.h"
#include "tests/sim/int8_emulator/programs.h"

namespace systola::int8 {
namespace {

using Values = std::vector<int>;

/// Eight lanes, whose accumulators are clear.
class Int8Machine : public testing::Test {
 protected:
  static constexpr uint16_t kParameters = 1000;
  static constexpr uint16_t kHigh = 2000;
  static constexpr uint16_t kLow = 3000;
  /// A factor of -1/2 and slopes of -2 make the word equal to an even sum.
  static constexpr LaneParameters kSame{.multiplier = -131072, .positive = -131072, .negative = -131072};

  Int8Machine() {
    for (const Opcode opcode : {Opcode::MatMul, Opcode::Filter}) {
      machine.execute(with(sums(opcode, 0, 64), [](Instruction& it) { it.reads_zeros = true; }));
    }
  }

  /// Lanes that are not given are zero.
  void put(uint16_t address, const std::vector<Values>& vectors) {
    for (const Values& vector : vectors) {
      Bytes bytes(vector.begin(), vector.end());
      bytes.resize(8);
      machine.dram(Memory::Dram1).write(0, bytes);
      machine.execute(load(address++, 0, 1, 1));
    }
  }

  /// Finishes the instruction, and gives the words of its sums in the first `lanes` lanes.
  Values finish(Instruction source, int lanes, const LaneParameters& parameters = kSame, Instruction out = {}) {
    uint16_t row = kParameters;
    for (const int8_t byte : pack_parameters(parameters)) put(row++, {Values(8, byte)});
    source.finishes = true;
    machine.execute(source);
    out.opcode = Opcode::Drain;
    out.unit = *unit_of(source);
    out.count = source.vectors();
    out.constants = kParameters;
    out.result = kHigh;
    out.low_result = kLow;
    out.loads_constants = out.wide_result = true;
    machine.execute(out);
    Values words;
    for (int i = 0; i < source.vectors(); ++i) {
      for (int lane = 0; lane < lanes; ++lane) {
        words.push_back(256 * machine.local(kHigh + i, 1)[lane] + machine.local(kLow + i, 1)[lane] + 128);
      }
    }
    return words;
  }

  /// Its tile is at 100.
  static Instruction mat_mul(uint8_t lanes, uint32_t count = 1) {
    return with(sums(Opcode::MatMul, 0, count), [&](Instruction& it) {
      it.constants = 100;
      it.loads_constants = true;
      it.lanes = lanes;
    });
  }

  Machine machine{small_core()};
};

TEST_F(Int8Machine, MultipliesByColumnsAfterTheZeroPoint) {
  put(0, {{3, 5, 1, 1, 1, 1, 1, -1}});
  put(100, {{10, 100}, {-128, 0, 0, 0, 0, 0, 0, 7}, {9, 9}});
  Instruction it = mat_mul(2);
  it.zero_point = 1;
  // 2 * 10 + 4 * 100, then 2 * -127 - 2 * 7, and the third column is not loaded.
  EXPECT_EQ(finish(it, 3), (Values{420, -268, 0}));
}

TEST_F(Int8Machine, AddsDigitsAndClearsWhatItFinishes) {
  put(0, {{2}, {-6}});
  put(100, {{3}});
  Instruction high = mat_mul(1);
  high.is_high = true;
  machine.execute(high);
  const Instruction low = sums(Opcode::MatMul, 1, 1);
  EXPECT_EQ(finish(low, 1), (Values{2 * 3 * 256 - 18}));
  EXPECT_EQ(finish(low, 1), (Values{-18}));
}

TEST_F(Int8Machine, WrapsSumsAt36Bits) {
  put(0, {{64, 64, 64, 64, 64, 64, 64, 64}});
  put(100, {{64, 64, 64, 64, 64, 64, 64, 64}});
  Instruction it = mat_mul(1, 1024);  // each item adds 2^23
  it.source.step = it.accumulator.step = 0;
  it.is_high = true;
  it.rows = 4;
  machine.execute(it);
  // 2^35 wraps to -2^35, and -2^23 after the shift. A multiplier of 256 leaves -2^13.
  EXPECT_EQ(finish(with(mat_mul(1), [](Instruction& read) { read.reads_zeros = true; }), 1,
                   {.multiplier = 256, .shift = 3, .positive = 65536, .negative = 65536}),
            (Values{-8192}));
}

TEST_F(Int8Machine, FiltersRowsBetweenZeros) {
  put(0, {{2}, {3}, {4}, {0}, {11}, {1}, {21}});
  put(100, {{2}, {20}, {-128}});
  Instruction it = sums(Opcode::Filter, 0, 3);
  it.rows = 2;
  it.source.row_step = 4;
  it.accumulator.row_step = 3;
  it.constants = 100;
  it.taps = 3;
  it.lead = it.trail = it.zero_point = 1;
  // The series are 0 1 2 3 0 and 0 10 0 20 0. The odd sum, 2 + 40 - 381, loses its last bit in the drain.
  EXPECT_EQ(finish(it, 1), (Values{20 - 254, -338, 4 + 60, 200, 20 - 2540, 400}));
}

TEST_F(Int8Machine, KeepsMaximaOfWords) {
  put(0, {{-3, 5, 100}, {-3, -128, 0}});
  put(10, {{1, 0, 0}, {7, 9, 0}});
  Instruction it = sums(Opcode::Maximum, 0, 1);
  it.low_source = 10;
  it.wide_source = true;
  machine.execute(it);
  it.source.first = 1;
  it.low_source = 11;
  // The accumulator holds 256 * (word + 32768), so these parameters give the word again.
  constexpr LaneParameters kWord{.multiplier = 1024, .offset = -32768, .positive = 65536, .negative = 65536};
  EXPECT_EQ(finish(it, 2, kWord), (Values{-768 + 7 + 128, 1280 + 128}));
  EXPECT_EQ(finish(with(sums(Opcode::LaneMaximum, 0, 2), [](Instruction& across) { across.lanes = 2; }), 3, kWord),
            (Values{1408, 1408, 1408, -640, -640, -640}));
}

TEST_F(Int8Machine, DrainsWithSlopesLimitsAndOperands) {
  put(0, {{100}, {-100}, {10}});
  put(100, {{40}});
  put(50, {{1}});  // the word 384
  const Instruction it = mat_mul(1, 3);
  LaneParameters lane{.multiplier = 65536, .offset = 8, .positive = 32768, .negative = 8192, .intercept = 1};
  // The values are 1008, -992 and 108.
  EXPECT_EQ(finish(it, 1, lane), (Values{505, -123, 55}));
  EXPECT_EQ(finish(it, 1, lane, {.source = {50}, .combination = Combination::Add}), (Values{1273, 273, 823}));
  lane.multiplier = 65536 - 768;
  lane.low = -100;
  lane.high = 500;
  EXPECT_EQ(finish(it, 1, lane, {.source = {50}, .combination = Combination::Multiply}), (Values{500, -100, 55}));
}

TEST_F(Int8Machine, FindsTheEntryOfATable) {
  // Entry e of table 1 has no slope, and the intercept e - 128.
  for (int entry = 0; entry < 256; ++entry) {
    const int sign = entry < 128 ? -1 : 0;
    put(200 + entry, {{0, 0, 0, 0, entry - 128, sign, sign, 0}});
  }
  machine.execute({.opcode = Opcode::LoadTable, .count = 256, .source = {200}, .number = 256});
  const Instruction zero = with(mat_mul(1), [](Instruction& it) { it.reads_zeros = true; });
  const std::vector<std::array<int, 2>> entries{{0, 0},       {1023, 0},    {1024, 1},      {16383, 15},
                                                {18431, 16},  {18432, 17},  {8388607, 87},  {-1, 128},
                                                {-1024, 128}, {-1025, 129}, {-8388608, 215}};
  for (const auto [value, entry] : entries) {
    EXPECT_EQ(finish(zero, 1, {.offset = value}, {.target = 1, .uses_table = true}), (Values{entry - 128})) << value;
  }
}

TEST_F(Int8Machine, IdentifiesItselfAndStores) {
  machine.execute({.opcode = Opcode::Identify, .source = {7}, .number = 0});
  machine.execute({.opcode = Opcode::Identify, .source = {8}, .number = 2});
  machine.execute(store(7, 1000, 2));
  EXPECT_EQ(machine.dram(Memory::Dram0).read(8000, 16),
            (Bytes{kIdentityMark, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0, 0, 0, 0}));
}

}  // namespace
}  // namespace systola::int8
