#include "compiler/int8/schedule/schedule.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "arch/int8/encoding.h"
#include "arch/int8/timing.h"
#include "sim/int8/machine.h"
#include "tests/compiler/int8_schedule/digit_networks.h"
#include "tests/support/refusal.h"

namespace systola::int8 {
namespace {

Target core(int lanes, int local_depth, int accumulator_depth) {
  return Target({.data_type = DataType::Int8,
                 .array_size = lanes,
                 .local_depth = local_depth,
                 .accumulator_depth = accumulator_depth});
}

/// Schedules the network, and checks that the program gives its outputs bit for bit.
Artifacts checked_schedule(const DigitNetworkBuilder& builder, const Target& target) {
  const DigitNetwork& network = builder.network();
  Artifacts artifacts = schedule(network, target, Strategy::LocalVars).artifacts;
  Machine machine(target);
  machine.dram(Memory::Dram1).write(0, artifacts.constants.at(0).bytes);
  for (size_t input = 0; input < artifacts.inputs.size(); ++input) {
    const Planes& values = builder.inputs()[input];
    machine.dram(Memory::Dram0)
        .write(artifacts.inputs[input].base * network.lanes, Bytes(values.begin(), values.end()));
  }
  for (const Instruction& instruction : decode_program(artifacts.program)) machine.execute(instruction);

  const std::vector<Planes> expected = evaluate_digits(network, builder.inputs());
  for (size_t output = 0; output < artifacts.outputs.size(); ++output) {
    const Region& region = artifacts.outputs[output];
    const Bytes found = machine.dram(Memory::Dram0).read(region.base * network.lanes, region.size * network.lanes);
    EXPECT_TRUE(Planes(found.begin(), found.end()) == expected[network.outputs[output].buffer]) << region.name;
  }
  return artifacts;
}

/// The sum of busy_cycles over the instructions with this opcode.
int64_t cycles_of(const Artifacts& artifacts, Opcode opcode) {
  int64_t cycles = 0;
  for (const Instruction& it : decode_program(artifacts.program)) cycles += it.opcode == opcode ? busy_cycles(it) : 0;
  return cycles;
}

Picture add_random_stage(DigitNetworkBuilder& builder, const std::vector<Picture>& pictures) {
  const auto any = [&] { return pictures[builder.number(0, static_cast<int>(pictures.size()) - 1)]; };
  const Picture source = builder.number(0, 3) == 0 ? any() : pictures.back();
  const Window window{builder.number(1, 6), builder.number(0, 5) / 4 * builder.number(1, 2) + 1,
                      builder.number(0, 4) / 3 * builder.number(1, 2) + 1};
  const int digits = builder.number(1, 2);
  const int kind = builder.number(0, 10);
  Picture result;
  if (kind < 3) {
    result =
        builder.slide(Work::Tiles, source, builder.number(1, 4), {std::min(window.kernel, 3), window.stride}, digits);
  } else if (kind < 8) {
    result = builder.slide(kind < 6    ? Work::Filter
                           : kind == 6 ? Work::Maximum
                                       : Work::LaneMaximum,
                           source, 0, window, digits);
  } else if (kind == 8) {
    result =
        builder.gather(digits == 1 ? Work::Tiles : Work::Filter, source, builder.number(1, 20), builder.number(1, 20));
  } else if (kind == 9) {
    result = builder.double_rows(source);
  } else {
    result = builder.multiply(source, any());
  }
  if (builder.number(0, 2) == 0)
    builder.combine(builder.number(0, 1) == 0 ? Combination::Add : Combination::Multiply, any());
  if (builder.number(0, 3) == 0) builder.add_table();
  return result;
}

TEST(Int8Schedule, RandomNetworksGiveTheirDigitsBitForBit) {
  const char* wanted = std::getenv("SYSTOLA_NETWORKS");
  for (int seed = 0; seed < (wanted != nullptr ? std::atoi(wanted) : 80); ++seed) {
    SCOPED_TRACE(seed);
    const int lanes = seed % 5 == 0 ? 24 : 8;
    DigitNetworkBuilder builder(lanes, seed);
    std::vector<Picture> pictures;
    for (const BufferKind kind : {BufferKind::Constant, BufferKind::Input}) {
      pictures.push_back(builder.input(builder.number(1, 3), builder.number(1, 20), builder.number(1, 40),
                                       builder.number(1, 2), kind));
    }
    for (int stages = builder.number(1, 8); stages > 0; --stages) {
      pictures.push_back(add_random_stage(builder, pictures));
      if (stages == 1 || builder.number(0, 3) == 0) builder.output(pictures.back());
    }
    checked_schedule(builder, core(lanes, 512 << builder.number(0, 3), 32 << builder.number(0, 3)));
  }
}

/// Expands, filters and projects, as MobileNetV2 does.
Picture inverted_residual(DigitNetworkBuilder& builder, const Picture& source) {
  const Picture expanded = builder.slide(Work::Tiles, source, 6 * builder.blocks(source), {});
  const Picture result =
      builder.slide(Work::Tiles, builder.slide(Work::Filter, expanded, 0, {3}), builder.blocks(source), {});
  builder.combine(Combination::Add, source);
  return result;
}

TEST(Int8Schedule, AnExpandedTensorNeverTravelsToDram) {
  DigitNetworkBuilder builder(8, 1);
  builder.output(inverted_residual(builder, builder.input(1, 64, 32)));
  for (const int local_depth : {4096, 8192}) {
    const Artifacts artifacts = checked_schedule(builder, core(8, local_depth, 256));
    std::array<int64_t, 2> loaded{};  // from each DRAM
    for (const Instruction& it : decode_program(artifacts.program)) {
      if (it.opcode == Opcode::Load) loaded.at(it.target) += it.count;
    }
    EXPECT_EQ(cycles_of(artifacts, Opcode::Store), 64 * 32);
    EXPECT_EQ(loaded[0], 64 * 32);
    // Where memory is tight, loading a few tiles again costs less than thinner stripes would.
    EXPECT_LE(loaded[1], artifacts.metadata->dram1_vectors + (local_depth == 4096 ? 3 * 8 : 0));
  }
}

TEST(Int8Schedule, TheWindowEngineWorksBesideTheArray) {
  DigitNetworkBuilder builder(8, 1);
  builder.output(inverted_residual(builder, inverted_residual(builder, builder.input(2, 64, 32))));
  const Artifacts artifacts = checked_schedule(builder, core(8, 16384, 256));
  const int64_t apart = cycles_of(artifacts, Opcode::MatMul) + cycles_of(artifacts, Opcode::Filter);
  EXPECT_LT(artifacts.metadata->estimated_cycles, apart * 3 / 4);
}

// A dilated filter makes its sums out of order, so it takes one more pass to hand them to the drain.
TEST(Int8Schedule, AFilterTakesTheTapsOfARowTogether) {
  for (const auto& [window, passes] : {std::pair<Window, int>{{3}, 3}, {{5}, 10}, {{3, 2}, 6}, {{3, 1, 2}, 4}}) {
    DigitNetworkBuilder builder(8, 1);
    const Picture result = builder.slide(Work::Filter, builder.input(1, 32, 32), 0, window);
    builder.output(result);
    const int64_t clearing = 512;
    EXPECT_LT(cycles_of(checked_schedule(builder, core(8, 16384, 512)), Opcode::Filter),
              result.height * result.width * passes * 21 / 20 + clearing);
  }
}

TEST(Int8Schedule, TapsThatShareOutTheRowsEachFinishTheirOwn) {
  DigitNetworkBuilder builder(8, 1);
  builder.output(builder.double_rows(builder.input(1, 32, 32)));
  const int64_t clearing = 512;
  EXPECT_EQ(cycles_of(checked_schedule(builder, core(8, 16384, 512)), Opcode::MatMul), 64 * 32 + clearing);
}

TEST(Int8Schedule, TheArrayTakesOverBlocksOfAFilterWhileItWouldIdle) {
  DigitNetworkBuilder builder(8, 1);
  builder.output(builder.slide(Work::Filter, builder.input(8, 16, 16), 0, {5}));
  const Artifacts artifacts = checked_schedule(builder, core(8, 16384, 512));
  const int64_t window_alone = int64_t{8} * 10 * 16 * 16;
  EXPECT_LT(artifacts.metadata->estimated_cycles, window_alone * 4 / 5);
}

TEST(Int8Schedule, WhatDoesNotFitGoesToDramAndComesBack) {
  DigitNetworkBuilder builder(8, 1);
  const Picture wide = builder.slide(Work::Tiles, builder.input(1, 32, 32), 2, {});
  // The gate needs pixels from all over, so no chain can avoid holding the whole of what it scales.
  const Picture gate = builder.slide(Work::Filter, wide, 0, {2, 32, 31});
  builder.output(builder.slide(Work::Filter, wide, 0, {}));
  builder.combine(Combination::Multiply, gate);
  EXPECT_GT(cycles_of(checked_schedule(builder, core(8, 1024, 64)), Opcode::Store), 2 * 32 * 32);
  EXPECT_EQ(cycles_of(checked_schedule(builder, core(8, 8192, 64)), Opcode::Store), 2 * 32 * 32);
}

TEST(Int8Schedule, RefusesTooShallowADram) {
  DigitNetworkBuilder builder(8, 1);
  builder.output(builder.slide(Work::Tiles, builder.input(1, 32, 32), 1, {}));
  Architecture arch = core(8, 1024, 64);
  arch.dram0_depth = 2048;
  EXPECT_REFUSAL(schedule(builder.network(), Target(arch), Strategy::LocalVars), "need 2050 vectors of DRAM0",
                 "dram0_depth is 2048");
}

}  // namespace
}  // namespace systola::int8
