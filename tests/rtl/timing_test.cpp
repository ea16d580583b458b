// Holds the RTL to the target description, on which the scheduler relies, and to the rest of docs/hardware.md.

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "arch/extended.h"
#include "arch/isa/disassemble.h"
#include "arch/isa/encoding.h"
#include "arch/isa/units.h"
#include "arch/target.h"
#include "sim/profile/timeline.h"
#include "sim/rtl_device.h"

namespace systola {
namespace {

constexpr int kLatency = 100;
constexpr uint32_t kLocalBank = 1024;
constexpr uint32_t kAccumulatorBank = 512;

Instruction counted(Opcode opcode, uint8_t flags, uint32_t local, uint32_t accumulator, uint32_t count) {
  return {opcode, flags, {}, {local}, {accumulator}, count};
}

Instruction in_place(SimdOp op, uint32_t address) { return simd({op}, kSimdRead | kSimdWrite, address, address); }

/// Parameter: the width of an extended core's accumulators, or 0. Instructions have 9 bytes, and vectors are a beat.
class Timings : public testing::TestWithParam<int> {
 protected:
  static constexpr int kSize = 8;

  const Target target_{{.dram0_depth = 1 << 22, .accumulator_bits = GetParam()}, {128, kLatency}};

  void add(const Instruction& instruction, int times = 1) { program_.insert(program_.end(), times, instruction); }

  void run() {
    TimelineRecorder recorder(program_);
    RtlDevice device(
        {.testbench = {.bus = target_.bus}, .trace = [&](int64_t, Trace trace) { recorder.record(trace); }});
    device.load({.name = "timing", .arch = target_, .program = encode_program(program_, target_)});
    device.start({});
    device.finish();
    timings_ = recorder.timeline().timings;
  }

  int64_t between(size_t first, size_t second) const { return timings_.at(second).start - timings_.at(first).start; }
  int64_t first_to_last() const { return between(0, timings_.size() - 1); }
  int64_t until_last_ends() const { return timings_.back().end - timings_.front().start; }

  /// From the start of a one-vector instruction to the start of one that depends on it.
  int64_t latency(const Instruction& producer, const Instruction& consumer) {
    program_ = {producer, consumer};
    run();
    return between(0, 1);
  }

  /// What the table of units gives for the instruction's access to one memory.
  int table_latency(const Instruction& producer, Memory memory) const {
    const Accesses accesses(producer);
    return spec_of(unit_of(producer)).latency_cycles(target_, *std::ranges::find(accesses, memory, &Access::memory));
  }

  /// The cycles that a pair of the vector unit's instructions takes when it is repeated.
  int64_t period(const Instruction& first, const Instruction& second) {
    program_.clear();
    for (int i = 0; i < 20; ++i) program_.insert(program_.end(), {first, second});
    run();
    return between(10, 30) / 10;
  }

  Program program_;
  std::vector<Timing> timings_;
};

TEST_P(Timings, MatMulsLeaveNoBubble) {
  int vectors = 0;
  for (int i = 0; i < 300; ++i) {
    const int count = i < 200 ? 1 : 1 + i % 7;
    add(mat_mul({0}, {0}, count, kMatMulAccumulate));
    vectors += count;
  }
  run();
  EXPECT_EQ(first_to_last(), vectors - program_.back().count);
}

TEST_P(Timings, TilesFollowAsFastAsTheirRowsOrTheirVectors) {
  for (const int vectors : {1, kSize + 1, kSize + 2, 49}) {
    program_.clear();
    for (uint32_t tile = 0; tile < 60; ++tile) {
      add(load_zero_weights(3));
      add(load_weights({kLocalBank + 8 * tile}, kSize - 3));
      add(load_zero_weights(1));
      add(mat_mul({0}, {0}, vectors, kMatMulAccumulate));
    }
    run();
    EXPECT_EQ(between(3, program_.size() - 1), 59 * std::max(vectors, kSize + 1)) << vectors << " vectors";
  }
}

TEST_P(Timings, SimdRunsBesideMatMulsOnAnotherBank) {
  for (uint32_t i = 0; i < 100; ++i) {
    for (uint32_t plane = 0; plane < 4; ++plane) add(in_place(SimdOp::Max, kAccumulatorBank + 128 * plane + i));
    add(mat_mul({0}, {0}, 5, kMatMulAccumulate));
  }
  run();
  EXPECT_EQ(between(4, program_.size() - 1), 99 * 5);
  EXPECT_EQ(between(0, program_.size() - 5), 99 * 5);
}

TEST_P(Timings, TheVectorUnitWaitsOnlyWhereItMust) {
  const Instruction to_register = simd({SimdOp::Add, 1, 0, 1}, kSimdRead, 0, 0);
  const Instruction copy_out = data_move(Flow::AccumulatorToLocal, {0}, {0}, 1);
  const Instruction add_in = data_move(Flow::LocalAddToAccumulator, {0}, {0}, 1);
  const Instruction square = simd({SimdOp::Multiply}, kSimdRead | kSimdWrite, 1, 0);
  const Instruction adding = simd({SimdOp::Move}, kSimdRead | kSimdWrite | kSimdAccumulate, 1, 0);
  EXPECT_EQ(period(to_register, to_register), 2);
  EXPECT_EQ(period(add_in, add_in), 2);
  EXPECT_EQ(period(square, square), 2);
  const Pipelines& pipelines = target_.pipelines;
  EXPECT_EQ(period(square, to_register), 2 + pipelines.multiply_cycles);
  EXPECT_EQ(period(in_place(SimdOp::Abs, 0), in_place(SimdOp::Abs, 0)), 2 * (1 + pipelines.alu_delay));
  EXPECT_EQ(period(adding, adding), 2 * (2 + pipelines.alu_delay));
  EXPECT_EQ(period(copy_out, add_in), table_latency(copy_out, Memory::Local));
}

TEST_P(Timings, DependentInstructionsFollowAsTheTableOfUnitsSays) {
  struct Dependence {
    Instruction producer;
    Memory memory;
    Instruction consumer;
    int stock_cycles;  ///< released bitstreams have these
    int extended_cycles;
  };
  using enum Flow;
  const Instruction multiply = mat_mul({0}, {0}, 1);
  const Instruction copy_out = data_move(AccumulatorToLocal, {0}, {kAccumulatorBank}, 1);
  const auto move = [](Flow flow, uint32_t local) { return data_move(flow, {local}, {0}, 1); };
  const std::vector<Dependence> dependences = {
      {multiply, Memory::Accumulator, in_place(SimdOp::Abs, 0), kSize + kSize / 4 + 5, kSize + kSize / 4 + 4},
      {in_place(SimdOp::Abs, 0), Memory::Accumulator, multiply, 5, 5},
      {move(AccumulatorToLocal, 64), Memory::Accumulator, multiply, 5, 5},
      {copy_out, Memory::Local, multiply, 7, 19},
      {load_weights({0}, 1), Memory::Local, multiply, 5, 5},
      {move(Dram0ToLocal, 0), Memory::Local, multiply, kLatency + 11, kLatency + 11},
      {move(Dram1ToLocal, 0), Memory::Local, multiply, kLatency + 11, kLatency + 11},
      {move(LocalToDram0, 0), Memory::Dram0, move(Dram0ToLocal, 64), kLatency + 15, kLatency + 15},
      {move(LocalToDram1, 0), Memory::Dram1, move(Dram1ToLocal, 64), kLatency + 15, kLatency + 15},
  };
  std::set<Unit> timed = {Unit::Decoder};
  for (const auto& [producer, memory, consumer, stock_cycles, extended_cycles] : dependences) {
    const int64_t measured = latency(producer, consumer);
    EXPECT_EQ(measured, table_latency(producer, memory)) << to_string(producer);
    EXPECT_EQ(measured, GetParam() == 0 ? stock_cycles : extended_cycles) << to_string(producer);
    timed.insert(unit_of(producer));
  }
  EXPECT_EQ(timed.size(), unit_table().size());
}

TEST_P(Timings, NeighbouringChunksDoNotDependOnEachOther) {
  EXPECT_EQ(latency(data_move(Flow::Dram1ToLocal, {64}, {0}, 64), mat_mul({0}, {0}, 64)), 1);
  EXPECT_EQ(latency(data_move(Flow::Dram1ToLocal, {64}, {0}, 64), mat_mul({128}, {0}, 64)), 1);
}

TEST_P(Timings, MoversFillTheBus) {
  for (const Flow flow : {Flow::Dram0ToLocal, Flow::LocalToDram1}) {
    for (const uint32_t count : {2, 16, 500}) {
      program_.clear();
      for (uint32_t first = 0; first < 2000; first += count) add(data_move(flow, {first}, {first + 3}, count));
      run();
      EXPECT_LE(until_last_ends(), 2000 + kLatency + 16) << count << " vectors a move";
    }
    // With a beat in each, the 64 bursts in flight are the limit.
    program_ = {data_move(flow, {0}, {0, 3}, 640)};
    run();
    EXPECT_LE(until_last_ends(), 10 * (kLatency + 16) + 64);
  }
}

TEST_P(Timings, AnOldHazardDoesNotComeBackWhenTicketsWrap) {
  // The last write waits behind the second, with the ticket of an instruction that is thousands old by then.
  add(data_move(Flow::Dram0ToLocal, {0}, {0, 3}, 4000));
  add(data_move(Flow::AccumulatorToLocal, {7 * kLocalBank}, {0}, 1));
  add(data_move(Flow::LocalToDram1, {0}, {0}, 1));
  add(data_move(Flow::LocalToDram1, {7 * kLocalBank}, {1}, 1));
  add(simd({SimdOp::Zero}, kSimdWrite, 0, 0), 1800);
  run();
  EXPECT_EQ(between(2, 3), 1);
}

INSTANTIATE_TEST_SUITE_P(Cores, Timings, testing::Values(0, 48));

class ExtendedTimings : public Timings {};

TEST_P(ExtendedTimings, ParametersCostOnlyTheirRows) {
  const auto set = static_cast<uint8_t>(ParameterSet::Drain);
  const Instruction parameters = counted(Opcode::LoadParameters, set, kLocalBank, 0, kDrainParameterRows);
  EXPECT_EQ(period(parameters, counted(Opcode::Drain, 0, 0, 0, 3)), kDrainParameterRows + 3);
}

INSTANTIATE_TEST_SUITE_P(Cores, ExtendedTimings, testing::Values(48));

}  // namespace
}  // namespace systola
