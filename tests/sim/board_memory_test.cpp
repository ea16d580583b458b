// Measures the harness's memory at the pins of a top that asks for all it can get.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "arch/bus.h"
#include "sim/testbench.h"
#include "support/files.h"
#include "tests/sim/dram_pins.h"
#include "tests/sim/flat_memory.h"
#include "tests/support/scratch.h"

namespace systola {
namespace {

constexpr int kBeatBytes = 16;

/// The bits of an instruction beat's first byte. Its second byte is the bursts' length.
enum Channel : uint8_t { kRead0 = 1, kWrite0 = 2, kRead1 = 4, kWrite1 = 8, kAllChannels = 15 };

/// The handshakes of a cycle, as bits of the status stream: a byte for each port, and then one for instructions.
enum Event : uint8_t { kReadAddress, kReadBeat, kReadEnd, kWriteAddress, kWriteBeat, kWriteEnd, kResponse };
constexpr int kInstructionBeat = 16;

std::string greedy_verilog() {
  std::string ports;
  for (int port = 0; port < 2; ++port) {
    ports += fmt::format(R"(reg [7:0] sent{1};
      always @(posedge clock) if ({0}wvalid && {0}wready) sent{1} <= {0}wlast ? 0 : sent{1} + 1;
      assign {{{0}awvalid, {0}arvalid}} = orders[2*{1}+:2];
      assign {{{0}wvalid, {0}wlast}} = {{{0}awvalid, sent{1} == orders[15:8]}};
      assign {{{0}arlen, {0}awlen}} = {{2{{orders[15:8]}}}};
      assign {{{0}arsize, {0}awsize, {0}arburst, {0}awburst, {0}rready, {0}bready}} = {{3'd4, 3'd4, 2'd1, 2'd1, 2'b11}};
      assign status_tdata[8*{1}+:7] = {{{0}bvalid, {0}wvalid && {0}wready && {0}wlast, {0}wvalid && {0}wready,
        {0}awvalid && {0}awready, {0}rvalid && {0}rlast, {0}rvalid, {0}arvalid && {0}arready}};
      )",
                         fmt::format("m_axi_dram{}_", port), port);
  }
  return fmt::format(R"(module top_greedy({} input clock, reset, instruction_tvalid, instruction_tlast, status_tready,
      input [127:0] instruction_tdata, output instruction_tready, status_tvalid, status_tlast, output [63:0] status_tdata);
    reg [15:0] orders;
    always @(posedge clock) if (instruction_tvalid) orders <= instruction_tdata[15:0];
    assign {{instruction_tready, status_tvalid, status_tdata[16]}} = {{2'b11, instruction_tvalid}};
    {}endmodule)",
                     dram_pins(8 * kBeatBytes), ports);
}

/// The handshakes of each cycle of a run.
struct Recording {
  std::vector<StreamWord> cycles;
  Traffic traffic;

  int happened(size_t cycle, int event) const { return cycles.at(cycle).data.at(event / 8) >> event % 8 & 1; }

  int first(int event) const {
    int cycle = 0;
    while (happened(cycle, event) == 0) ++cycle;
    return cycle;
  }

  int64_t count(const std::vector<int>& events, size_t from = 0) const {
    int64_t sum = 0;
    for (size_t cycle = from; cycle < cycles.size(); ++cycle) {
      for (const int event : events) sum += happened(cycle, event);
    }
    return sum;
  }

  /// Over the second half of the run.
  double rate(const std::vector<int>& events) const {
    return 2.0 * static_cast<double>(count(events, cycles.size() / 2)) / static_cast<double>(cycles.size());
  }

  int most_in_flight(int begins, int ends) const {
    int most = 0;
    int now = 0;
    for (size_t cycle = 0; cycle < cycles.size(); ++cycle) {
      most = std::max(most, now += happened(cycle, begins) - happened(cycle, ends));
    }
    return most;
  }
};

const std::vector<int> kDataBeats = {kReadBeat, kWriteBeat, 8 + kReadBeat, 8 + kWriteBeat};

Recording record(const Bus& bus, int channels, int burst_beats, bool streams_instructions = false) {
  constexpr size_t kCycles = 8000;
  const ScratchFolder folder;
  write_file(folder / "greedy.sv", greedy_verilog());
  FlatMemory memory;
  Testbench bench({}, {.bus = bus, .verilog = folder.path()}, memory);
  const std::array<uint8_t, kBeatBytes> beat = {static_cast<uint8_t>(channels), static_cast<uint8_t>(burst_beats - 1)};
  for (size_t i = 0; i < (streams_instructions ? kCycles : 1); ++i) bench.offer(beat);
  bench.step(kCycles);
  return {bench.take_status(), bench.take_traffic()};
}

/// The published figures, at a clock where the ports together could move more than the DRAM does.
struct Published {
  const char* board;
  double clock_mhz;
  double megabytes_a_second;
  double read_latency_ns;
  double write_latency_ns;

  Bus bus() const { return board_bus(find_board_memory(board), clock_mhz); }
};

class BoardsMemory : public testing::TestWithParam<Published> {};

TEST_P(BoardsMemory, HasTheBoardsLatencies) {
  const Published& board = GetParam();
  const double cycle_ns = 1000 / board.clock_mhz;
  const Recording reads = record(board.bus(), kRead0, 4);
  EXPECT_NEAR((reads.first(kReadBeat) - reads.first(kReadAddress)) * cycle_ns, board.read_latency_ns, cycle_ns);
  EXPECT_NEAR(reads.first(kInstructionBeat) * cycle_ns, board.read_latency_ns, cycle_ns);
  // The beat reaches DRAM up to two cycles after the port takes it, behind the instruction's.
  const Recording writes = record(board.bus(), kWrite0, 1);
  EXPECT_NEAR((writes.first(kResponse) - writes.first(kWriteEnd) - 1) * cycle_ns, board.write_latency_ns, cycle_ns);
}

TEST_P(BoardsMemory, KeepsEightBurstsInFlightOnEachPort) {
  const Recording run = record(GetParam().bus(), kAllChannels, 1);
  for (const int port : {0, 8}) {
    EXPECT_EQ(run.most_in_flight(port + kReadAddress, port + kReadEnd), 8);
    EXPECT_EQ(run.most_in_flight(port + kWriteAddress, port + kResponse), 8);
  }
}

TEST_P(BoardsMemory, SharesTheBoardsBandwidthAmongPortsAndInstructions) {
  const Published& board = GetParam();
  const double beats_a_cycle = board.megabytes_a_second / board.clock_mhz / kBeatBytes;
  EXPECT_NEAR(record(board.bus(), kAllChannels, 256).rate(kDataBeats) / beats_a_cycle, 1, 0.01);
  EXPECT_NEAR(record(board.bus(), kRead1, 256).rate(kDataBeats), std::min(1.0, beats_a_cycle), 0.01);

  const Recording all = record(board.bus(), kAllChannels, 256, true);
  EXPECT_NEAR((all.rate(kDataBeats) + all.rate({kInstructionBeat})) / beats_a_cycle, 1, 0.01);
  // None of the five starves, though the order within a cycle favours some.
  for (const int event : kDataBeats) EXPECT_GT(all.rate({event}) / beats_a_cycle, 0.15);
  EXPECT_GT(all.rate({kInstructionBeat}) / beats_a_cycle, 0.15);
  EXPECT_EQ(all.traffic.instruction_bytes, kBeatBytes * all.count({kInstructionBeat}));
  EXPECT_EQ(all.traffic.data_bytes, kBeatBytes * all.count(kDataBeats));
}

INSTANTIATE_TEST_SUITE_P(Each, BoardsMemory,
                         testing::Values(Published{"pynqz1", 100, 1600, 420, 240},
                                         Published{"pynqz2", 142.9, 1600, 420, 240},
                                         Published{"ultra96v2", 250, 3200, 256, 145},
                                         Published{"kv260", 300, 12800, 245, 145},
                                         Published{"zcu104", 333, 12800, 245, 145}),
                         [](const auto& each) { return each.param.board; });

TEST(ShortBursts, TakeSixtyFourBytesOfTheBandwidthEach) {
  const Recording run = record(board_bus(find_board_memory("ultra96v2"), 250), kAllChannels, 2);
  EXPECT_NEAR(run.rate({kReadEnd, kWriteEnd, 8 + kReadEnd, 8 + kWriteEnd}) * 64 * 250, 3200, 32);
}

TEST(WithoutABoard, EveryChannelMovesABeatACycle) {
  const Recording run = record({128, 32}, kAllChannels, 1, true);
  EXPECT_EQ(run.first(kInstructionBeat), 0);
  EXPECT_EQ(run.rate(kDataBeats) + run.rate({kInstructionBeat}), 5);
}

}  // namespace
}  // namespace systola
