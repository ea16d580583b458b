// The harness on its own, around a top that does only what a test tells it to.

#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "sim/harness/verilator/build_cache.h"
#include "sim/rtl_device.h"
#include "support/files.h"
#include "tests/sim/dram_pins.h"
#include "tests/sim/flat_memory.h"
#include "tests/sim/programs.h"
#include "tests/support/refusal.h"
#include "tests/support/scratch.h"

namespace systola {
namespace {

/// A beat of the instruction stream, which the puppet puts on its DRAM0 port for one cycle.
struct Order {
  enum : uint8_t { kRead = 1, kWriteAddress = 2, kWriteData = 4, kLast = 8, kFailAssertion = 16 };

  uint8_t action = 0;
  uint8_t length = 0;
  uint8_t strobes = 0xFF;
  uint8_t mark = 0xA5;  ///< without it the puppet does nothing
  uint32_t address = 0;
};

/// Its status stream shows each read beat, and each write response as all ones.
std::string puppet_verilog() {
  return fmt::format(R"(module top_puppet({0} input clock, reset, instruction_tvalid, instruction_tlast, status_tready,
      input [63:0] instruction_tdata, output instruction_tready, status_tvalid, status_tlast, output [63:0] status_tdata);
    wire [7:0] action = instruction_tvalid && instruction_tdata[31:24] == 8'hA5 ? instruction_tdata[7:0] : 0;
    assign {{{1}wlast, {1}wvalid, {1}awvalid, {1}arvalid}} = action[3:0];
    assign {{{1}araddr, {1}awaddr}} = {{2{{instruction_tdata[63:32]}}}};
    assign {{{1}arlen, {1}awlen}} = {{2{{instruction_tdata[15:8]}}}};
    assign {{{1}arsize, {1}awsize, {1}arburst, {1}awburst}} = {{3'd3, 3'd3, 2'd1, 2'd1}};
    assign {{{1}wdata, {1}wstrb}} = {{64'h0807060504030201, instruction_tdata[23:16]}};
    assign {{instruction_tready, {1}rready, {1}bready}} = 3'b111;
    assign status_tvalid = {1}rvalid || {1}bvalid;
    assign status_tdata = {1}bvalid ? ~64'b0 : {1}rdata;
    assign status_tlast = {1}rvalid && {1}rlast;
    always @(posedge clock) obeys: assert (!action[4]);
    endmodule)",
                     dram_pins(64), "m_axi_dram0_");
}

class Harness : public testing::Test {
 protected:
  Harness() { write_file(folder_ / "a $puppet.sv", puppet_verilog()); }

  TestbenchOptions options() const { return {.bus = {128, 10}, .verilog = folder_.path()}; }

  static void order(Testbench& bench, const std::vector<Order>& orders) {
    bench.offer({reinterpret_cast<const uint8_t*>(orders.data()), orders.size() * sizeof(Order)});
  }

  void play(const std::vector<Order>& orders, int latency_cycles = 10) {
    TestbenchOptions slow = options();
    slow.bus.dram_latency_cycles = latency_cycles;
    Testbench bench({}, slow, memory_);
    order(bench, orders);
    bench.step(100);
  }

  ScratchFolder folder_;
  FlatMemory memory_;
};

TEST_F(Harness, ReadsABeatACycleAfterTheLatency) {
  memory_.bytes[0x108] = 42;
  Testbench bench({}, options(), memory_);
  EXPECT_EQ(bench.bus().axi_width_bits, 64);
  order(bench, {{.action = Order::kRead, .length = 1, .address = 0x100}, {.action = Order::kRead}});
  bench.step(10);
  EXPECT_TRUE(bench.take_status().empty());
  bench.step(3);
  const std::vector<StreamWord> beats = bench.take_status();
  ASSERT_EQ(beats.size(), 3);
  EXPECT_EQ(beats[1].data[0], 42);
  EXPECT_TRUE(!beats[0].last && beats[1].last && beats[2].last);
}

TEST_F(Harness, LandsStrobedBytesTheLatencyAfterTheLastBeat) {
  Testbench bench({}, options(), memory_);
  order(bench, {{.action = Order::kWriteData, .strobes = 0x81},
                {.action = Order::kWriteAddress, .length = 1, .address = 8},
                {.action = Order::kWriteData | Order::kLast, .strobes = 0x02}});
  bench.step(12);
  EXPECT_EQ(memory_.bytes[8], 0);
  EXPECT_TRUE(bench.take_status().empty());
  bench.step();
  EXPECT_EQ(Bytes(&memory_.bytes[8], &memory_.bytes[19]), (Bytes{1, 0, 0, 0, 0, 0, 0, 8, 0, 2, 0}));
  EXPECT_EQ(bench.take_status().size(), 1);
}

TEST_F(Harness, ChecksTheProtocol) {
  play({{.action = Order::kRead, .length = 1, .address = 0xFF8}});
  EXPECT_REFUSAL(play({{.action = Order::kRead, .length = 2, .address = 0xFF8}}), "crosses 4 KiB");
  EXPECT_REFUSAL(play({{.action = Order::kRead, .address = 4}}), "aligned");
  EXPECT_REFUSAL(play({{.action = Order::kWriteAddress | Order::kWriteData | Order::kLast, .length = 1}}), "wlast");

  // The port stalls its 65th burst, and the puppet moves on regardless.
  std::vector<Order> reads(64, {.action = Order::kRead});
  play(reads, 1000);
  reads.push_back(reads.back());
  EXPECT_REFUSAL(play(reads, 1000), "arvalid fell");
  reads.push_back({.action = Order::kRead, .address = 8});
  EXPECT_REFUSAL(play(reads, 1000), "stalled beat changed");
}

TEST_F(Harness, ReportsAFailedAssertion) {
  EXPECT_REFUSAL(play({{.action = Order::kFailAssertion}}), "Assertion failed", "obeys");
}

TEST_F(Harness, ReportsAHangWithItsInstruction) {
  RtlDevice device({.testbench = options()});
  EXPECT_REFUSAL(run_once(device, artifacts_of(small_architecture(), {}), {Bytes(8)}), "hung", "instruction");
}

TEST_F(Harness, WritesAWaveform) {
  TestbenchOptions traced = options();
  traced.waveform = folder_ / "wavé form.fst";
  Testbench({}, traced, memory_).step(10);
  const Bytes waveform = read_file(traced.waveform);
  EXPECT_NE(std::string(waveform.begin(), waveform.end()).find("fstWriter"), std::string::npos);
}

TEST_F(Harness, RefusesAFolderWithoutExactlyOneWorkingCore) {
  write_file(folder_ / "other.v", "module top_other(input instruction_tvalid, output m_axi_dram0_awvalid); nonsense");
  EXPECT_REFUSAL(play({}), "top_puppet, top_other");
  remove(folder_ / "a $puppet.sv");
  EXPECT_REFUSAL(play({}), "failed to build", "syntax error");
  remove(folder_ / "other.v");
  EXPECT_REFUSAL(play({}), "Tensil's ports");
}

/// Sets an environment variable for the length of a test.
class Setting {
 public:
  Setting(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  ~Setting() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

TEST_F(Harness, SaysHowToGetVerilator) {
  const Setting path("PATH", folder_.path());
  EXPECT_REFUSAL(play({}), "apt install verilator");
}

TEST_F(Harness, BuildsOnceForTwoUsersOfAColdCacheWithSpacesInItsPath) {
  const Setting cache("SYSTOLA_CACHE_DIR", folder_ / "cold caché");
  std::atomic<int> builds = 0;
  TestbenchOptions counted = options();
  counted.announce = [&](const std::string&) { ++builds; };
  const auto use = [&] { Testbench({}, counted, memory_).step(); };
  std::future<void> other = std::async(std::launch::async, use);
  use();
  other.get();
  EXPECT_EQ(builds, 1);
}

TEST_F(Harness, TrustsOnlyAWholeProductOfTheSameRecipe) {
  const Setting cache("SYSTOLA_CACHE_DIR", folder_ / "cache");
  int builds = 0;
  const auto build = [&](const std::filesystem::path& work) { write_file(work / "out", std::to_string(++builds)); };
  const auto half_build = [&](const std::filesystem::path& work) {
    write_file(work / "out", "half");
    refuse("disk full");
  };
  EXPECT_REFUSAL(cached_build("out", "one", half_build), "disk full");
  EXPECT_EQ(read_text_file(cached_build("out", "one", build)), "1");
  EXPECT_EQ(read_text_file(cached_build("out", "two", build)), "2");
  EXPECT_EQ(read_text_file(cached_build("out", "one", build)), "1");
  write_file(cached_build("out", "one", build), "");
  EXPECT_EQ(read_text_file(cached_build("out", "one", build)), "3");
}

}  // namespace
}  // namespace systola
