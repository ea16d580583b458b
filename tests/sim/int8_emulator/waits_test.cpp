#include "arch/int8/waits.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>
#include <vector>

#include "arch/int8/access.h"
#include "arch/int8/check.h"
#include "arch/int8/encoding.h"
#include "arch/int8/text.h"
#include "support/error.h"
#include "tests/sim/int8_emulator/programs.h"
#include "tests/sim/random_int8_program.h"

namespace systola::int8 {
namespace {

using Lines = std::vector<std::string>;
using Indices = std::array<int32_t, kUnitCount>;

Lines synchronised(const Program& program) {
  Lines lines;
  for (const Instruction& instruction : synchronise(program, 8).program) lines.push_back(to_string(instruction));
  return lines;
}

TEST(Int8Waits, NeedsAreTheLatestConflictsOfEachUnit) {
  const Instruction odd = with(sums(Opcode::MatMul, 1, 4), [](Instruction& it) { it.source.step = 2; });
  const Program program{load(0, 0, 8),  load(4, 8, 1),    odd, store(0, 4, 5), load(2, 100, 1), load(3, 20, 1),
                        load(50, 8, 1), load(60, 8, 1, 1)};
  const std::vector<Indices> expected{{-1, -1, -1, -1, -1}, {0, -1, -1, -1, -1}, {0, -1, -1, -1, -1},
                                      {1, -1, -1, -1, -1},  {0, 3, -1, -1, -1},  {0, 3, 2, -1, -1},
                                      {-1, 3, -1, -1, -1},  {-1, -1, -1, -1, -1}};
  const std::vector<Needs> needs = find_needs(program, 8);
  EXPECT_EQ(std::vector<Indices>(needs.begin(), needs.end()), expected);
}

TEST(Int8Waits, ATableIsAsLongAsTheLanesMakeIt) {
  const Program program{{.opcode = Opcode::LoadTable, .count = 9}, load(2, 0, 1)};
  EXPECT_EQ(find_needs(program, 32)[1][Unit::Drain], 0);
  EXPECT_EQ(find_needs(program, 40)[1][Unit::Drain], kNoInstruction);
}

TEST(Int8Waits, LeavesOutWhatOtherWaitsImply) {
  const Program program{
      load(0, 0, 4), load(4, 4, 4), load(8, 8, 4), sums(Opcode::MatMul, 4, 4), sums(Opcode::MatMul, 0, 4),
      load(0, 20, 4)};
  EXPECT_EQ(synchronised(program),
            (Lines{"load local[0] <- dram0[0] x4", "load local[4] <- dram0[4] x4", "load local[8] <- dram0[8] x4",
                   "matmul acc[0] <- local[4] x4, wait reader 1", "matmul acc[0] <- local[0] x4",
                   "load local[0] <- dram0[20] x4, wait array 0"}));
}

TEST(Int8Waits, FurtherWaitsGoIntoNoOps) {
  const Program program{store(0, 0, 1), sums(Opcode::Maximum, 1, 1), sums(Opcode::MatMul, 10, 2, true),
                        drain(Unit::Array, 0, 2)};
  EXPECT_EQ(synchronised(program), (Lines{"store dram0[0] <- local[0] x1", "maximum acc[0] <- local[1] x1",
                                          "matmul.finish acc[0] <- local[10] x2", "noop drain, wait window 0",
                                          "drain local[0] <- array x2, wait writer 0"}));
  EXPECT_EQ(synchronise(program, 8).origins, (std::vector{0, 1, 2, 3, 3}));
}

TEST(Int8Waits, ReachAtMost63Back) {
  Program program;
  for (uint16_t i = 0; i < 100; ++i) program.push_back(load(i, i, 1));
  for (const uint16_t local : {0, 36, 37}) program.push_back(sums(Opcode::MatMul, local, 1));
  const Program result = synchronise(program, 8).program;
  EXPECT_EQ(result[100].wait, (Wait{Unit::Reader, 63}));
  EXPECT_EQ(result[101].wait, std::nullopt);
  EXPECT_EQ(result[102].wait, (Wait{Unit::Reader, 62}));
}

TEST(Int8Waits, ConfigureWaitsForEverything) {
  EXPECT_EQ(synchronised({load(0, 0, 1), {.opcode = Opcode::Configure, .target = 9}, store(0, 0, 1)}).back(),
            "store dram0[0] <- local[0] x1");
}

TEST(Int8Waits, ADrainCannotOverwriteItsOwnSource) {
  EXPECT_THROW(synchronised({sums(Opcode::MatMul, 0, 2, true), drain(Unit::Array, 1, 2)}), InternalError);
}

/// The first rule about waits, from its definition: each instruction has a set of those that finish before it starts.
bool orders_every_conflict(const Program& program) {
  std::vector<std::vector<bool>> before(program.size(), std::vector<bool>(program.size()));
  ByUnit<std::vector<size_t>> queues;
  std::map<std::pair<Memory, int64_t>, std::vector<std::pair<size_t, bool>>> touches;
  size_t barrier = 0;
  for (size_t index = 0; index < program.size(); ++index) {
    const Instruction& it = program[index];
    if (it.opcode == Opcode::Configure) {
      barrier = index;
      continue;
    }
    std::vector<size_t>& queue = queues[*unit_of(it)];
    if (!queue.empty()) before[index] = before[queue.back()];
    if (it.wait && queues[it.wait->unit].size() > it.wait->pending) {
      const std::span awaited(queues[it.wait->unit].data(), queues[it.wait->unit].size() - it.wait->pending);
      for (const size_t other : awaited) before[index][other] = true;
      for (size_t other = 0; other < index; ++other) {
        if (before[awaited.back()][other]) before[index][other] = true;
      }
    }
    queue.push_back(index);
    bool is_ordered = true;
    for (const Access& access : Accesses(it, 8)) {
      access.for_each([&](int64_t address) {
        auto& earlier = touches[{access.memory, address}];
        for (const auto& [other, wrote] : earlier) {
          if ((wrote || access.writes) && other >= barrier && !before[index][other]) is_ordered = false;
        }
        earlier.emplace_back(index, access.writes);
      });
    }
    if (!is_ordered) return false;
  }
  return true;
}

TEST(Int8Waits, TheCheckAgreesWithTheDefinition) {
  int faults = 0;
  for (const uint64_t seed : test_seeds(12)) {
    Program program = decode_program(random_int8_case(small_core(), seed).artifacts.program);
    while (program.size() > 200 || find_fault(program, small_core()))
      program.resize(std::min<size_t>(200, program.size() - 1));
    ASSERT_TRUE(orders_every_conflict(program)) << "seed " << seed;
    std::mt19937_64 random(seed);
    for (int trial = 0; trial < 6; ++trial) {
      Program weaker = program;
      std::optional<Wait>& wait = weaker[random() % weaker.size()].wait;
      if (!wait || wait->pending == 63) continue;
      ++wait->pending;
      const bool is_ordered = orders_every_conflict(weaker);
      EXPECT_EQ(!find_fault(weaker, small_core()), is_ordered) << "seed " << seed;
      faults += is_ordered ? 0 : 1;
    }
  }
  EXPECT_GT(faults, 0);
}

}  // namespace
}  // namespace systola::int8
