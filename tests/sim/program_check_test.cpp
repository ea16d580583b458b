#include "arch/isa/program_check.h"

#include <gtest/gtest.h>

#include <sstream>

#include "arch/isa/accumulator_hazard.h"
#include "arch/isa/disassemble.h"
#include "runtime/loader/driver_program.h"
#include "tests/sim/programs.h"
#include "tests/sim/random_program.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

void check(const Instruction& instruction, int accumulator_bits = 0) {
  check_program({&instruction, 1}, small_architecture(4, DataType::Fp16Bp8, accumulator_bits));
}

TEST(ProgramCheck, RefusesWhatTheArchitectureLacks) {
  EXPECT_REFUSAL(check({static_cast<Opcode>(9)}), "opcode 9", "not in the instruction set");
  EXPECT_REFUSAL(check({Opcode::DataMove, 14}), "flags 14");
  EXPECT_REFUSAL(check({Opcode::Drain, 3}, 48), "flags 3");
  EXPECT_REFUSAL(check({Opcode::Drain}), "extended");
  EXPECT_REFUSAL(check({Opcode::LoadParameters, 1}, 48), "exactly 7 rows");
  EXPECT_REFUSAL(check(mat_mul({}, {0, 8}, 2)), "stride");
  EXPECT_REFUSAL(check({Opcode::Identify}), "drivers");
  EXPECT_REFUSAL(check(configure(ConfigureRegister::Dram1Offset, 3)), "driver");
  EXPECT_REFUSAL(check(simd({SimdOp::Move, 2, 2}, 0, 0, 0)), "register 2");
  EXPECT_REFUSAL(check(simd({SimdOp::Add, 1, 0}, kSimdWrite, 0, 0)), "read flag");
  EXPECT_REFUSAL(check(simd({}, kSimdWrite, 0, 0)), "no operation");
}

TEST(ProgramCheck, KnowsTheLastVectorOfEachMemory) {
  check(mat_mul({1091, 2}, {597}, 3));
  EXPECT_REFUSAL(check(mat_mul({1092, 2}, {597}, 3)), "1100 vectors of local memory");
  EXPECT_REFUSAL(check(mat_mul({1091, 2}, {598}, 3)), "600 vectors");
  check(mat_mul({2000}, {}, 3, kMatMulZeros));
  EXPECT_REFUSAL(check(data_move(Flow::LocalToDram1, {}, {16383}, 2)), "DRAM1");
  EXPECT_REFUSAL(check(simd({SimdOp::Zero}, kSimdWrite, 600, 0)), "600 vectors");
}

TEST(ProgramCheck, RefusesEntriesOutsideTheirMemory) {
  Artifacts artifacts = artifacts_of(small_architecture(), {});
  artifacts.constants = {{1100, Bytes(8)}};
  checked_program(artifacts);
  artifacts.load_consts_to_local = true;
  EXPECT_REFUSAL(checked_program(artifacts), "constants", "local memory");
  artifacts.constants = {{0, Bytes(9)}};
  EXPECT_REFUSAL(checked_program(artifacts), "whole number");
  artifacts.constants.clear();
  artifacts.outputs = {{"y", INT64_MAX, 2}};
  EXPECT_REFUSAL(checked_program(artifacts), "output y");
}

/// W and A are a MatMul's plain and adding writes to accumulator 5, and w a move's. R reads it and r another.
/// E adds to 4 and 5, B to 5 and 6. L loads four weight rows, l three, and Z zeros. Anything else is a NoOp.
bool last_goes_wrong(std::string_view letters) {
  const auto instruction = [](char letter) -> Instruction {
    switch (letter) {
      case 'W': return mat_mul({}, {5}, 1);
      case 'A': return mat_mul({}, {5}, 1, kMatMulAccumulate);
      case 'w': return data_move(Flow::LocalToAccumulator, {}, {5}, 1);
      case 'E': return mat_mul({}, {4}, 2, kMatMulAccumulate);
      case 'B': return mat_mul({}, {5}, 2, kMatMulAccumulate);
      case 'R': return simd({SimdOp::Move}, kSimdRead, 0, 5);
      case 'r': return simd({SimdOp::Move}, kSimdRead, 0, 6);
      case 'L': return load_weights({}, 4);
      case 'l': return load_weights({}, 3);
      case 'Z': return load_zero_weights(5);
      default: return {};
    }
  };
  AccumulatorHazard hazard(small_architecture());
  for (const char letter : letters.substr(0, letters.size() - 1)) hazard.record(instruction(letter));
  return hazard.threatens(instruction(letters.back()));
}

TEST(AccumulatorHazard, FindsTheRunsThatTensilGetsWrong) {
  for (const char* run : {"AA", "WWA", "AWA", "A.A", "ARA", "AlA", "AZA", "WwLA", "EA", "AB"}) {
    EXPECT_TRUE(last_goes_wrong(run)) << run;
  }
  for (const char* run : {"A", "WA", "AW", "WWW", "ArA", "ALA", "WWLA", "AE", "BA", "BB"}) {
    EXPECT_FALSE(last_goes_wrong(run)) << run;
  }
}

/// `body` finds its input in local vector 0 and leaves its output there.
std::string broken_rule(Program body, bool preloads = false) {
  body.insert(body.begin(), data_move(Flow::Dram0ToLocal, {}, {}, 1));
  body.push_back(data_move(Flow::LocalToDram0, {}, {}, 1));
  Artifacts artifacts = artifacts_of(small_architecture(), body);
  artifacts.constants = {{10, Bytes(40)}};
  artifacts.load_consts_to_local = preloads;
  return find_broken_rule(body, artifacts).value_or("");
}

#define EXPECT_BROKEN(words, ...) EXPECT_PRED_FORMAT2(testing::IsSubstring, words, broken_rule(__VA_ARGS__))

TEST(Rules, CoverTensilsHardware) {
  const Instruction add = data_move(Flow::LocalAddToAccumulator, {}, {}, 1);
  EXPECT_BROKEN("instruction 2", {add, add});
  EXPECT_BROKEN("hangs", {simd({SimdOp::Zero}, kSimdRead, 0, 0)});
  EXPECT_BROKEN("hangs", {simd({SimdOp::Move, 1, 0}, 0, 0, 0)});
  EXPECT_BROKEN("hangs", {simd({SimdOp::Add, 1, 1}, kSimdRead, 0, 0)});
  EXPECT_BROKEN("register destination", {simd({SimdOp::Zero, 0, 0, 1}, kSimdWrite, 0, 0)});
}

TEST(Rules, ProtectTheProbeAndTheConstants) {
  EXPECT_BROKEN("probe", {load_weights({1099}, 1)});
  EXPECT_BROKEN("probe", {data_move(Flow::LocalToDram0, {}, {16382}, 1)});
  EXPECT_BROKEN("constants", {data_move(Flow::LocalToDram1, {}, {14}, 1)});
  EXPECT_BROKEN("constants", {data_move(Flow::Dram0ToLocal, {6, 3}, {}, 2)}, true);
  EXPECT_EQ(broken_rule({data_move(Flow::Dram0ToLocal, {7, 3}, {}, 2)}, true), "");
}

TEST(Rules, FollowLeftoversToTheOutputs) {
  const Instruction result = data_move(Flow::AccumulatorToLocal, {}, {}, 1);
  const Instruction weights = load_weights({10}, 5);
  EXPECT_EQ(broken_rule({weights, mat_mul({}, {}, 2), result}, true), "");
  EXPECT_BROKEN("earlier run", {weights, mat_mul({}, {}, 1), result});
  EXPECT_BROKEN("earlier run", {weights, mat_mul({}, {}, 1, kMatMulAccumulate), result}, true);
  EXPECT_BROKEN("earlier run", {load_zero_weights(4), mat_mul({}, {}, 1), result});
  EXPECT_EQ(broken_rule({load_zero_weights(1), mat_mul({}, {}, 1, kMatMulZeros), result}), "");
  EXPECT_BROKEN("earlier run", {simd({SimdOp::Move, 1, 1}, kSimdWrite, 0, 0), result});
}

TEST(Rules, HoldForRandomProgramsThatKeepThem) {
  for (const uint64_t seed : test_seeds(20)) {
    const Artifacts artifacts =
        random_case(small_architecture(4, DataType::Fp16Bp8, seed % 2 * 48), seed, true).artifacts;
    EXPECT_EQ(find_broken_rule(checked_program(artifacts), artifacts), std::nullopt) << "seed " << seed;
  }
}

TEST(Disassemble, ListsInstructionsUnderTheirLayers) {
  const Program program = {data_move(Flow::Dram1ToLocal, {3}, {40, 2}, 5),
                           load_weights({3}, 5),
                           mat_mul({}, {8, 1}, 16, kMatMulAccumulate | kMatMulZeros),
                           simd({SimdOp::Max, 0, 1}, kSimdRead | kSimdWrite, 2, 9),
                           {Opcode::Drain, 2 | kDrainMaximum, {}, {1}, {2}, 3},
                           configure(ConfigureRegister::Timeout, 100),
                           {static_cast<Opcode>(9), 1}};
  Artifacts artifacts = artifacts_of(small_architecture(), program);
  artifacts.metadata = Metadata{.layers = {{"conv"}, {"two\nlines"}}, .ranges = {{0, 2}, {0, 1}, {1, 4}}};
  std::ostringstream listing;
  disassemble(artifacts, listing);
  EXPECT_EQ(listing.str(), R"(; conv
       0  move local[3] <- dram1[40:4] x5
       1  weights array <- local[3] x5
       2  matmul.add acc[8:2] <- zeros x16
; two lines
       3  simd acc[2] <- max(acc[9], r1)
       4  drain.table.max local[1] <- acc[2] x3
       5  configure timeout <- 100
       6  illegal opcode 9 flags 1
)");
}

TEST(DriverProgram, FramesTheBodyInWholeBeatsAndInstructions) {
  const Architecture arch{.array_size = 16, .dram0_depth = 1 << 21, .local_depth = 20480};
  const Program body = {load_zero_weights(2)};
  const DriverSetup setup{
      .dram0_address = 0x30000, .dram1_address = 0xFFFF0000, .probe_target = 70, .axi_width_bits = 128};
  Program expected = {configure(ConfigureRegister::Dram0Offset, 3),
                      configure(ConfigureRegister::Dram0Cache, 0),
                      configure(ConfigureRegister::Dram1Offset, 0xFFFF),
                      configure(ConfigureRegister::Dram1Cache, 0),
                      body.front(),
                      data_move(Flow::Dram0ToLocal, {20479}, {71}, 1),
                      configure(ConfigureRegister::Dram0Cache, 0),
                      data_move(Flow::LocalToDram0, {20479}, {70}, 1)};
  expected.resize(16);
  EXPECT_EQ(decode_program(driver_program(encode_program(body, arch), arch, setup), arch), expected);
}

TEST(DriverProgram, FindsRoomForTheProbe) {
  const Artifacts artifacts = artifacts_of(small_architecture(), {});
  const auto footprint = [&](uint32_t address) {
    return dram_footprint(Program{data_move(Flow::LocalToDram0, {}, {address, 1}, 2)}, artifacts);
  };
  EXPECT_EQ(footprint(16379).dram0_vectors, 16382);
  EXPECT_REFUSAL(footprint(16380), "last two vectors");
}

}  // namespace
}  // namespace systola
