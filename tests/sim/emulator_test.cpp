#include "sim/emulator.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <random>

#include "arch/extended.h"
#include "tests/sim/programs.h"
#include "tests/sim/random_program.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

using Values = std::vector<int64_t>;

/// Runs `body` with `local` at the start of local memory.
Emulator run_on(const Architecture& arch, const std::vector<Scalar>& local, Program body) {
  const auto vectors = static_cast<uint32_t>(local.size() / arch.array_size);
  body.insert(body.begin(), data_move(Flow::Dram0ToLocal, {}, {}, vectors));
  Emulator emulator;
  run_once(emulator, artifacts_of(arch, body, vectors), {arch.format().store(local)});
  return emulator;
}

Values accumulators(const Emulator& emulator, int count = 1) {
  return emulator.machine().read(Memory::Accumulator, 0, count);
}

/// What two MatMuls of one input onto one accumulator give, from the definition. `rows` starts with the weights.
Values multiplied_twice(const Architecture& arch, const std::vector<Scalar>& rows, size_t input) {
  const NumberFormat& format = arch.format();
  const int lanes = arch.array_size;
  Values sums;
  for (int lane = 0; lane < lanes; ++lane) {
    Scalar rounded = rows[lane];
    int64_t exact = arch.is_extended() ? widen(rows[lane], format) : 0;
    for (int i = 0; i < lanes; ++i) {
      const Scalar x = rows[input * lanes + i];
      const Scalar weight = rows[(i + 1) * lanes + lane];
      rounded = format.mac(x, weight, rounded);
      if (arch.is_extended()) exact += int64_t{x} * weight;
    }
    sums.push_back(arch.is_extended() ? sign_extend(2 * exact, arch.accumulator_bits) : format.add(rounded, rounded));
  }
  return sums;
}

void check_mat_mul(const Architecture& arch, uint64_t seed) {
  const NumberFormat& format = arch.format();
  SCOPED_TRACE(fmt::format("seed {}, {} x {}, {} bits", seed, format.name, arch.array_size, arch.accumulator_bits));
  std::mt19937_64 random(seed);
  // Few bits make ties, and many make sums saturate half-way and come back.
  const int bits = 2 + static_cast<int>(random() % (format.bits - 1));
  const auto rows = static_cast<uint32_t>(arch.array_size + 1);
  std::vector<Scalar> local(size_t{rows + 1} * arch.array_size);
  for (Scalar& value : local) {
    const int64_t number =
        sign_extend(static_cast<int64_t>(random()), random() % 4 == 0 ? format.fraction_bits + 1 : bits);
    value = format.is_float() ? format.from_real(static_cast<double>(number) / 7) : static_cast<Scalar>(number);
  }
  const Program body = {load_weights({}, rows), mat_mul({rows - 2}, {}, 3),
                        mat_mul({rows - 2}, {}, 3, kMatMulAccumulate)};
  Values expected;
  for (uint32_t input = rows - 2; input <= rows; ++input) {
    std::ranges::copy(multiplied_twice(arch, local, input), std::back_inserter(expected));
  }
  EXPECT_EQ(accumulators(run_on(arch, local, body), 3), expected);
}

TEST(Emulator, MultipliesAsDefinedWithEveryInstructionSetOfTheHost) {
  uint64_t seed = 0;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const int size : {2, 7, 8, 13, 16, 30}) {
      for (const NumberFormat& format : number_formats()) {
        for (int i = 0; i < 6; ++i) check_mat_mul(small_architecture(size, format.type), ++seed);
        if (format.bits > 18) continue;
        for (const int bits : {2 * format.bits, 48}) check_mat_mul(small_architecture(size, format.type, bits), ++seed);
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Emulator, RoundsEachProductToEven) {
  // The weights are a half, so the sums go 0 -> 0.5 -> 0 -> 1.5 -> 2 and 1 -> 1.5 -> 2 -> 3.5 -> 4.
  const Emulator emulator =
      run_on(small_architecture(2), {0, 1, 128, 128, 128, 128, 1, 3}, {load_weights({}, 3), mat_mul({3}, {}, 1)});
  EXPECT_EQ(accumulators(emulator), (Values{2, 4}));
}

TEST(Emulator, CombinesShortWeightLoads) {
  const std::vector<Scalar> local = {256, 0, 0, 512, 5, 7, 10, 100};
  const Program body = {load_weights({}, 2),  load_weights({2}, 1),
                        mat_mul({3}, {0}, 1), mat_mul({}, {1}, 1, kMatMulZeros),
                        load_zero_weights(1), mat_mul({3}, {2}, 1)};
  // The zero row pushes the bias into the first weight row, and the last row off.
  EXPECT_EQ(accumulators(run_on(small_architecture(2), local, body), 3), (Values{15, 207, 5, 7, 100, 0}));
}

TEST(Emulator, HasEverySimdOperation) {
  const std::vector<Scalar> local = {384, -32768, 0, 32767, /* right: */ 3, -32768, 9, 0};
  const std::vector<std::pair<SimdOp, Values>> cases = {{SimdOp::Zero, {0, 0, 0, 0}},
                                                        {SimdOp::Move, {384, -32768, 0, 32767}},
                                                        {SimdOp::Not, {0, 0, 256, 0}},
                                                        {SimdOp::And, {256, 256, 0, 0}},
                                                        {SimdOp::Or, {256, 256, 256, 256}},
                                                        {SimdOp::Increment, {640, -32512, 256, 32767}},
                                                        {SimdOp::Decrement, {128, -32768, -256, 32511}},
                                                        {SimdOp::Add, {387, -32768, 9, 32767}},
                                                        {SimdOp::Subtract, {381, 0, -9, 32767}},
                                                        {SimdOp::Multiply, {4, 32767, 0, 0}},
                                                        {SimdOp::Abs, {384, -32768, 0, 32767}},
                                                        {SimdOp::Greater, {256, 0, 0, 256}},
                                                        {SimdOp::GreaterEqual, {256, 256, 0, 256}},
                                                        {SimdOp::Min, {3, -32768, 0, 0}},
                                                        {SimdOp::Max, {384, -32768, 9, 32767}}};
  for (const auto& [op, expected] : cases) {
    const Program body = {data_move(Flow::LocalToAccumulator, {}, {}, 2),
                          simd({SimdOp::Move, 0, 0, 1}, kSimdRead, 0, 1),
                          simd({op, 0, 1}, kSimdRead | kSimdWrite, 0, 0)};
    EXPECT_EQ(accumulators(run_on(small_architecture(), local, body)), expected) << static_cast<int>(op);
  }
}

TEST(Emulator, HasFloatSimd) {
  const Architecture arch = small_architecture(2, DataType::Float32);
  const auto real = [&](double value) { return arch.format().from_real(value); };
  const Program body = {data_move(Flow::LocalToAccumulator, {}, {}, 1),
                        simd({SimdOp::Multiply}, kSimdRead | kSimdWrite | kSimdAccumulate, 0, 0)};
  EXPECT_EQ(accumulators(run_on(arch, {real(-0.5), real(1000)}, body)), (Values{real(-0.25), real(1001000)}));
}

TEST(Emulator, MovesWithStridesOnBothSides) {
  const Program body = {data_move(Flow::LocalToDram1, {0, 1}, {10, 2}, 2),
                        data_move(Flow::Dram1ToLocal, {20}, {10, 2}, 2)};
  const Emulator emulator = run_on(small_architecture(2, DataType::Fp18Bp10), {1, -2, 3, 4, -131072, 6}, body);
  EXPECT_EQ(emulator.machine().read(Memory::Dram1, 14, 1), (Values{-131072, 6}));
  EXPECT_EQ(emulator.machine().read(Memory::Local, 20, 2), (Values{1, -2, -131072, 6}));
}

/// Two lanes that triple their input, halve it, add one, quarter what is negative, and clamp the second lane to 50.
Emulator load_and_drain(Scalar first, Scalar second) {
  const std::vector<Scalar> local = {
      3 << 8, 3 << 8, 0,    0,    /* shift: */ 3,    3,      16384, 16384, 48,    48,
      0,      0,      2048, 2048, /* low: */ -32768, -32768, 32767, 50,    first, second};
  const Program body = {{Opcode::LoadParameters, 0, {}, {0}, {}, kLoadParameterRows},
                        {Opcode::LoadParameters, 1, {}, {2}, {}, kDrainParameterRows},
                        {Opcode::Load, 0, {}, {9}, {0}, 1},
                        {Opcode::Drain, static_cast<uint8_t>(DrainActivation::Slope), {}, {10}, {0}, 1}};
  return run_on(small_architecture(2, DataType::Fp16Bp8, 48), local, body);
}

TEST(Emulator, LoadsAndDrains) {
  const Emulator emulator = load_and_drain(-22, 10);
  EXPECT_EQ(accumulators(emulator), (Values{-66 * int64_t{256}, 30 * int64_t{256}}));
  EXPECT_EQ(emulator.machine().read(Memory::Local, 10, 1), (Values{-8, 16}));
}

TEST(Emulator, CountsNoSaturationBehindAClamp) {
  EXPECT_TRUE(load_and_drain(0, 30000).saturations().empty());
  EXPECT_EQ(load_and_drain(30000, 30000).saturations(), (std::vector<Saturation>{{"", 1}}));
}

TEST(Emulator, CountsSaturationsByLayerEvenWhereTheSumComesBack) {
  const Program program = {data_move(Flow::Dram0ToLocal, {}, {}, 4), load_weights({}, 3), mat_mul({3}, {}, 1)};
  Artifacts artifacts = artifacts_of(small_architecture(2), program, 4);
  artifacts.metadata = Metadata{.layers = {{"fetch"}, {"dense"}}, .ranges = {{0, 1}, {1, 2}}};
  Emulator emulator;
  run_once(emulator, artifacts, {artifacts.arch.format().store(std::vector{0, 0, 512, 1, -256, 1, 30000, 30000})});
  EXPECT_EQ(accumulators(emulator).front(), 2767);
  EXPECT_EQ(emulator.saturations(), (std::vector<Saturation>{{"dense", 1}}));
}

TEST(Emulator, StartsWithNoZerosInAnyMemory) {
  for (const NumberFormat& format : number_formats()) {
    const Machine machine(small_architecture(3, format.type));
    for (const Memory memory : {Memory::Local, Memory::Accumulator, Memory::Dram0, Memory::Dram1}) {
      EXPECT_EQ(std::ranges::count(machine.read(memory, 0, 600), 0), 0) << format.name;
    }
  }
}

TEST(Emulator, ReachesTheEndOfAHugeDram) {
  Architecture arch = small_architecture(2);
  arch.dram1_depth = int64_t{1} << 32;
  const Emulator emulator = run_on(arch, {5, 6}, {data_move(Flow::LocalToDram1, {}, {UINT32_MAX}, 1)});
  EXPECT_EQ(emulator.machine().read(Memory::Dram1, UINT32_MAX, 1), (Values{5, 6}));
}

TEST(Emulator, PreloadsConstantsAndShowsEachInstruction) {
  Artifacts artifacts = artifacts_of(small_architecture(2), {{}, data_move(Flow::LocalToDram0, {7}, {}, 1)});
  artifacts.constants = {{7, {1, 0, 2, 0}}};
  artifacts.load_consts_to_local = true;
  Emulator emulator;
  Values seen;
  emulator.observe([&](int64_t index, const Instruction&, const Machine& machine) {
    seen.insert(seen.end(), {index, machine.read(Memory::Dram0, 0, 1).back()});
  });
  EXPECT_EQ(run_once(emulator, artifacts, {Bytes(4)}).front(), artifacts.constants.front().bytes);
  EXPECT_EQ(seen, (Values{0, 0, 1, 2}));
}

TEST(Emulator, LeavesItsCopiesAlone) {
  const RandomCase random = random_case(small_architecture(), 1);
  Emulator original;
  original.load(random.artifacts);
  Emulator copy = original;
  original.start(random.inputs);
  copy.start(random.inputs);
  EXPECT_EQ(copy.finish(), original.finish());
}

TEST(Emulator, RefusesABadProgramBeforeRunningIt) {
  EXPECT_REFUSAL(Emulator().load(artifacts_of(small_architecture(), {mat_mul({}, {599}, 2)})), "instruction 0", "600");
}

}  // namespace
}  // namespace systola
