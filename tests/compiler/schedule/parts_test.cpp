#include <gtest/gtest.h>

#include "compiler/schedule/dependences.h"
#include "compiler/schedule/interleave.h"
#include "compiler/schedule/memory/constant_stream.h"
#include "compiler/schedule/memory/memory_plan.h"
#include "compiler/schedule/memory/staging.h"
#include "compiler/schedule/pixel_tile.h"

namespace systola {
namespace {

Listing listing_of(const Program& program) {
  Listing listing;
  for (const Instruction& instruction : program) listing.append(instruction, 0, stream_of(instruction));
  return listing;
}

std::vector<int32_t> dependences_of_last(const Program& program) {
  const Dependences dependences(program, listing_of(program).streams);
  const std::span<const int32_t> earlier = dependences.of(program.size() - 1);
  return {earlier.begin(), earlier.end()};
}

TEST(MemoryPlan, GapsAreFreeForTheWholeLifetime) {
  MemoryPlan plan(4);
  plan.take({0, 10}, {0, 1});
  plan.take({20, 30}, {2, 3});
  EXPECT_EQ(plan.gaps({1, 2}, {0, 40}), (std::vector<Extent>{{10, 20}, {30, 40}}));
  EXPECT_EQ(plan.gaps({2, 3}, {0, 25}), (std::vector<Extent>{{0, 20}}));
}

TEST(Assembler, UsesStridesWhereItCanAndSingleVectorsWhereNot) {
  const Target arch{Architecture{}};
  Assembler assembler(arch);
  assembler.add_counted(Opcode::MatMul, 0, {8, 4}, {1, 2}, 5);
  assembler.add_counted(Opcode::MatMul, 0, {8, 3}, {1, 1}, 2);
  assembler.add_counted(Opcode::MatMul, 0, {8, 256}, {1, 0}, 2);
  const Program expected = {mat_mul({8, 2}, {1, 1}, 5), mat_mul({8}, {1}, 1), mat_mul({11}, {2}, 1),
                            mat_mul({8}, {1}, 1), mat_mul({264}, {1}, 1)};
  EXPECT_EQ(assembler.finish().program, expected);
}

TEST(ConstantStream, ReloadsOnlyWhatTheRingHasOverwritten) {
  const Target arch{Architecture{}};
  Assembler assembler(arch);
  ConstantStream stream(arch, {0, 12}, {0, 10}, 4, false);
  const std::vector<Scalar> four_vectors(size_t{4} * arch.array_size, 1);
  const Extent a = stream.append(four_vectors, false);
  const Extent b = stream.append(four_vectors, false);
  const Extent c = stream.append(four_vectors, false);
  std::vector<uint32_t> addresses;
  for (const Extent extent : {a, b, a, c, b, a}) addresses.push_back(stream.load(extent, assembler));
  EXPECT_EQ(addresses, (std::vector<uint32_t>{0, 4, 0, 0, 4, 4}));
  EXPECT_EQ(assembler.position(), 4);
}

TEST(PixelTiler, WindowsLeaveOutRowsThatNothingReads) {
  MachineLayer layer;
  layer.outline.pixels = 32;
  Tap& every_other_row = layer.outline.taps.emplace_back();
  for (int row = 0; row < 4; ++row) every_other_row.runs.push_back({8 * row, 32 * row, 8, 1, 2});
  const std::vector<Home> homes(1);
  const PixelTile tile = PixelTiler(layer, homes, 100).one(16, 1);
  ASSERT_EQ(tile.windows.size(), 1);
  EXPECT_EQ(tile.windows[0].spans, (std::vector<Extent>{{64, 79}, {96, 111}}));
  ASSERT_EQ(tile.taps[0].size(), 2);
  EXPECT_EQ(static_cast<const systola::Run&>(tile.taps[0][1]), (systola::Run{8, 15, 8, 1, 2}));
}

TEST(PixelTiler, CutsARunThatOutgrowsAWindow) {
  MachineLayer layer;
  layer.outline.pixels = 1;
  layer.outline.taps.push_back({0, {{0, 0, 25, 0, 1}}});
  const std::vector<Home> homes(1);
  const PixelTile tile = PixelTiler(layer, homes, 10).one(1, 0);
  ASSERT_EQ(tile.windows.size(), 3);
  EXPECT_EQ(tile.windows[2].spans, (std::vector<Extent>{{20, 25}}));
}

TEST(Staging, EveryPoolGetsASlotInTheLeastRoom) {
  const StagingSlots slots = carve_slots({{5, 8}}, {1, 1, 1}, 512);
  EXPECT_EQ(slots.array, std::vector<int64_t>{5});
  EXPECT_EQ(slots.vector, std::vector<int64_t>{6});
  EXPECT_EQ(slots.result, std::vector<int64_t>{7});
}

TEST(Dependences, FollowReadsAfterWritesAndWritesAfterBoth) {
  const Instruction load = data_move(Flow::Dram0ToLocal, {0}, {0}, 8);
  const Instruction multiply = mat_mul({7}, {0}, 4);
  EXPECT_EQ(dependences_of_last({load, multiply}), std::vector<int32_t>{0});
  EXPECT_EQ(dependences_of_last({multiply, load}), std::vector<int32_t>{0});
  EXPECT_EQ(dependences_of_last({data_move(Flow::Dram1ToLocal, {7}, {0}, 1), load}), std::vector<int32_t>{0});
  EXPECT_EQ(dependences_of_last({data_move(Flow::LocalToDram0, {100}, {7}, 1), load}), std::vector<int32_t>{0});
  EXPECT_TRUE(dependences_of_last({load, mat_mul({8}, {0}, 4)}).empty());
  EXPECT_TRUE(dependences_of_last({load_weights({7}, 2), multiply}).empty());
}

TEST(Interleave, MovesALoadUpToWhereItsRoomFallsFree) {
  const Instruction reads_low = mat_mul({0}, {0}, 500);
  const Instruction reads_high = mat_mul({1000}, {512}, 500);
  const Instruction refills_low = data_move(Flow::Dram0ToLocal, {0}, {0}, 100);
  const Instruction fills_spare = data_move(Flow::Dram1ToLocal, {2000}, {0}, 100);
  const Listing before = listing_of({reads_low, reads_high, reads_high, reads_high, refills_low, fills_spare});
  EXPECT_EQ(interleave(before, Target(Architecture{})).program,
            (Program{reads_low, fills_spare, reads_high, refills_low, reads_high, reads_high}));
}

}  // namespace
}  // namespace systola
