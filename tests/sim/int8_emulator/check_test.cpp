#include "arch/int8/check.h"

#include <gtest/gtest.h>

#include <sstream>

#include "arch/int8/definedness.h"
#include "arch/int8/encoding.h"
#include "arch/int8/text.h"
#include "arch/isa/disassemble.h"
#include "sim/emulator.h"
#include "tests/sim/int8_emulator/programs.h"
#include "tests/support/refusal.h"

namespace systola::int8 {
namespace {

Artifacts model(const Program& program) { return {.arch = small_core(), .program = encode_program(program)}; }

void run(const Program& program) { Emulator().load(model(program)); }

TEST(Int8Check, RefusesIllegalInstructions) {
  EXPECT_REFUSAL(run({{}, {.opcode = static_cast<Opcode>(9)}}), "instruction 1 (opcode 9)",
                 "not in the instruction set");
  EXPECT_REFUSAL(run({{.unit = static_cast<Unit>(5)}}), "unit that does not exist");
  EXPECT_REFUSAL(run({waiting({}, static_cast<Unit>(6), 0)}), "unit that does not exist");
  EXPECT_REFUSAL(run({{.opcode = Opcode::Drain, .combination = static_cast<Combination>(3)}}), "combination");
  EXPECT_REFUSAL(run({drain(Unit::Writer, 0, 1)}), "makes none");
  EXPECT_REFUSAL(run({{.opcode = Opcode::LaneMaximum, .lanes = 9}}), "more lanes than the array's 8");
  EXPECT_REFUSAL(run({{.opcode = Opcode::Filter, .taps = 3, .lead = 2, .trail = 1}}), "without an input");
  EXPECT_REFUSAL(run({{.opcode = Opcode::LoadTable, .count = 2, .number = 511}}), "512 entries");
  EXPECT_REFUSAL(run({{.opcode = Opcode::Configure, .target = 4}}), "only the driver");
}

TEST(Int8Check, KeepsToTheDepths) {
  const Instruction last_rows{
      .opcode = Opcode::Filter, .count = 2, .rows = 2, .source = {3991, 2, 100}, .accumulator = {60, 1, 2}, .taps = 2};
  run({load(4094, (1 << 20) - 2, 2), waiting(last_rows, Unit::Reader, 0)});
  EXPECT_REFUSAL(run({load(4095, 0, 2)}), "4096 vectors of local memory");
  EXPECT_REFUSAL(run({store(0, UINT32_MAX, 2, 1)}), "DRAM1");
  EXPECT_REFUSAL(run({with(last_rows, [](Instruction& it) { it.taps = 3; })}), "local memory");
  EXPECT_REFUSAL(run({with(last_rows, [](Instruction& it) { it.constants = 4095; })}), "local memory");
  EXPECT_REFUSAL(run({with(last_rows, [](Instruction& it) { it.accumulator.first = 61; })}), "64 vectors of accum");
}

TEST(Int8Check, DrainsTakeExactlyTheFinishedSums) {
  const Instruction source = sums(Opcode::MatMul, 0, 3, true);
  const Instruction all = drain(Unit::Array, 10, 3);
  run({source, drain(Unit::Array, 10, 1), {.unit = Unit::Drain}, waiting(drain(Unit::Array, 11, 2), Unit::Array, 1)});
  EXPECT_REFUSAL(run({all}), "does not directly follow");
  EXPECT_REFUSAL(run({source, drain(Unit::Array, 10, 2)}), "leaves 1 sums");
  EXPECT_REFUSAL(run({source, drain(Unit::Array, 10, 4)}), "the 3 that are left");
  EXPECT_REFUSAL(run({source, drain(Unit::Window, 10, 3)}), "another unit");
  EXPECT_REFUSAL(run({source, {.unit = Unit::Array}, all}), "instruction 1", "a Drain must take 3");
  EXPECT_REFUSAL(run({source, waiting(all, Unit::Array, 0)}), "waits for the instruction whose sums");
  EXPECT_REFUSAL(run({source, waiting({.unit = Unit::Drain}, Unit::Array, 0), all}), "waits for the instruction");
  EXPECT_REFUSAL(run({source, drain(Unit::Array, 2, 3)}), "lacks a wait for instruction 0");
}

TEST(Int8Check, AnInstructionKeepsClearOfItself) {
  const Instruction source = sums(Opcode::MatMul, 0, 2, true);
  Instruction it = drain(Unit::Array, 11, 2);
  it.combination = Combination::Add;
  it.source = {10, 3};
  run({source, it});
  it.source.step = 2;
  EXPECT_REFUSAL(run({source, it}), "writes a vector that it reads");
  it.source.step = 0;
  it.wide_result = true;
  it.low_result = 12;
  EXPECT_REFUSAL(run({source, it}), "writes a vector twice");
}

TEST(Int8Check, WantsWaitsWithinAUnitAndThroughDram) {
  EXPECT_REFUSAL(run({load(0, 0, 4), load(3, 9, 1)}), "instruction 1 (load local[3] <- dram0[9] x1) lacks a wait");
  EXPECT_REFUSAL(run({store(0, 5, 4), store(0, 50, 1), waiting(load(10, 8, 1), Unit::Writer, 2)}), "lacks a wait");
  run({store(0, 5, 4), store(0, 50, 1), waiting(load(10, 8, 1), Unit::Writer, 1)});
}

TEST(Int8Check, RefusesFilesThatDoNotFit) {
  Artifacts artifacts = model({{}});
  artifacts.program.pop_back();
  EXPECT_REFUSAL(int8::checked_program(artifacts), "cut short");
  artifacts = model({});
  artifacts.outputs = {{"y", 1 << 20, 1}};
  EXPECT_REFUSAL(int8::checked_program(artifacts), "output y");
}

TEST(Int8Check, OutputsDependOnNothingLeftBehind) {
  const auto broken_rule = [](const Program& program) {
    const Artifacts artifacts{
        .arch = small_core(), .constants = {{0, Bytes(800)}}, .inputs = {{"x", 0, 2}}, .outputs = {{"y", 10, 2}}};
    return int8::find_broken_rule(program, artifacts).value_or("");
  };
  const Program whole{load(0, 0, 2),
                      load(100, 0, 1, 1),
                      load(200, 0, 16, 1),
                      load(300, 0, 88, 1),
                      {.opcode = Opcode::LoadTable, .count = 88, .source = {300}},
                      {.opcode = Opcode::LoadTable, .count = 88, .source = {300}, .number = 128},
                      with(sums(Opcode::MatMul, 0, 2), [](Instruction& it) { it.reads_zeros = true; }),
                      {.opcode = Opcode::MatMul, .constants = 100, .loads_constants = true},
                      sums(Opcode::MatMul, 0, 2, true),
                      {.opcode = Opcode::Drain,
                       .unit = Unit::Array,
                       .count = 2,
                       .constants = 200,
                       .result = 20,
                       .loads_constants = true,
                       .uses_table = true},
                      store(20, 10, 2)};
  EXPECT_EQ(broken_rule(whole), "");
  for (size_t index = 0; index < whole.size(); ++index) {
    if (whole[index].finishes) continue;
    Program program = whole;
    program[index] = {};
    EXPECT_EQ(broken_rule(program), "vector 0 of output y depends on what an earlier run left behind") << index;
  }
  EXPECT_EQ(broken_rule({store(0, 99, 1, 1)}),
            "instruction 0 (store dram1[99] <- local[0] x1) overwrites constants that later runs need");
  EXPECT_NE(broken_rule({load(0, (1 << 20) - 2, 1)}).find("probe"), std::string::npos);
}

TEST(Int8Encoding, PlacesFieldsFromTheLowBits) {
  // Opcode 1, unit 4 + 1 and 63 pending fill 13 bits; 16 bits of local address, 16 of count, 32 of address follow.
  const Instruction it = waiting(load(0x8001, 0xC0000003, 0x10000, 1), Unit::Drain, 63);
  const Bytes bytes{0xD1, 0x3F, 0x00, 0xF0, 0xFF, 0x7F, 0x00, 0x00, 0x00, 0x38, 0, 0, 0, 0, 0, 0};
  EXPECT_EQ(encode_program(Program{it}), bytes);
  EXPECT_EQ(decode_program(bytes), Program{it});
}

TEST(Int8Text, ShowsEveryOperandThatCounts) {
  const Program program{
      {.opcode = Opcode::MatMul,
       .wait = Wait{Unit::Reader, 1},
       .count = 7,
       .rows = 2,
       .source = {64, 2, 28},
       .accumulator = {0, 1, 7},
       .constants = 512,
       .zero_point = -128,
       .lanes = 8,
       .loads_constants = true,
       .is_high = true,
       .finishes = true},
      {.opcode = Opcode::Drain,
       .unit = Unit::Array,
       .count = 14,
       .source = {5},
       .constants = 600,
       .low_source = 6,
       .result = 200,
       .low_result = 300,
       .target = 1,
       .combination = Combination::Multiply,
       .loads_constants = true,
       .wide_source = true,
       .wide_result = true,
       .uses_table = true},
      {.opcode = Opcode::Filter, .source = {1, 1}, .accumulator = {2}, .constants = 3, .taps = 3, .lead = 1},
      {.opcode = Opcode::Filter, .count = 64, .accumulator = {0, 1}, .reads_zeros = true},
      {.opcode = Opcode::LoadTable, .count = 88, .source = {40}, .number = 256}};
  std::ostringstream text;
  disassemble(model(program), text);
  EXPECT_EQ(
      text.str(),
      "       0  matmul.high.finish acc[0:1:7] <- local[64:2:28] x7 x2, zero point -128, tile local[512] x8, "
      "wait reader 1\n"
      "       1  drain local[200]&local[300] <- array * local[5:0]&local[6:0] x14, parameters local[600], table 1\n"
      "       2  filter acc[2:0] <- local[1] x1, taps local[3] x3, lead 1, trail 0\n"
      "       3  filter acc[0] <- zeros x64\n"
      "       4  loadtable entry[256] <- local[40] x88\n");
}

}  // namespace
}  // namespace systola::int8
