#include "arch/bus.h"

#include "arch/architecture_file.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

const BoardMemory* board(const char* name) { return &find_board_memory(name); }

TEST(Bus, IsThatOfTheBoardThatAnArchitectureIsNamedAfter) {
  EXPECT_EQ(BusRequest().for_architecture("kv260_ext", {}), (Bus{128, 25, board("kv260"), 100}));
  EXPECT_EQ(BusRequest().for_architecture("mine_pynqz1", {}), (Bus{64, 21, board("pynqz1"), 50}));
  EXPECT_EQ(BusRequest{.clock_mhz = 250}.for_architecture("ultra96v2", {}), (Bus{128, 64, board("ultra96v2"), 250}));
  EXPECT_EQ(BusRequest{board("PYNQ-Z2")}.for_architecture("kv260_ext", {}), (Bus{64, 21, board("pynqz2"), 50}));
  EXPECT_EQ(BusRequest().for_architecture("cmoda7", {}), Bus());
  EXPECT_EQ(BusRequest().for_architecture("kv2600", {}), Bus());
}

TEST(Bus, RunsAnEightBitCoreAtItsReferenceClock) {
  const Architecture arch = read_architecture("kv260_int8");
  EXPECT_EQ(BusRequest().for_architecture("kv260_int8", arch), (Bus{128, 49, board("kv260"), 200}));
  EXPECT_EQ(BusRequest().for_architecture("pynqz1_int8", arch), (Bus{64, 42, board("pynqz1"), 100}));
  EXPECT_EQ(BusRequest{board("ultra96v2")}.for_architecture("mine", arch).clock_mhz, 200);
  EXPECT_EQ(BusRequest{.clock_mhz = 150}.for_architecture("kv260_int8", arch).clock_mhz, 150);
  EXPECT_EQ(BusRequest{.axi_width_bits = 128}.for_architecture("kv260_int8", arch), (Bus{128, 32}));
}

TEST(Bus, HasNoBoardAfterAWidthOrALatency) {
  EXPECT_EQ(BusRequest{.axi_width_bits = 64}.for_architecture("kv260_ext", {}), Bus());
  EXPECT_EQ(BusRequest{.dram_latency_cycles = 9}.for_architecture("kv260_ext", {}), (Bus{64, 9}));
  const Bus compiled = board_bus(*board("kv260"), 200);
  EXPECT_EQ(BusRequest{.dram_latency_cycles = 9}.over(compiled, {}), (Bus{128, 9}));
  EXPECT_EQ(BusRequest{.axi_width_bits = 256}.over(compiled, {}), (Bus{256, 32}));
  EXPECT_REFUSAL((BusRequest{.board = board("kv260"), .axi_width_bits = 128}.over({}, {})), "--board", "-d");
}

TEST(Bus, KeepsAModelsClockOnlyOnItsOwnBoard) {
  const Bus compiled = board_bus(*board("kv260"), 200);
  EXPECT_EQ(BusRequest().over(compiled, {}), compiled);
  EXPECT_EQ(BusRequest{board("kv260")}.over(compiled, {}), compiled);
  EXPECT_EQ(BusRequest{board("zcu104")}.over(compiled, {}).clock_mhz, 100);
}

TEST(Bus, RefusesAClockOnlyForABoardThatTheUserNamed) {
  EXPECT_REFUSAL((BusRequest{board("pynqz1"), 400}.over({}, {})), "400 MHz", "from 10 to 250");
  EXPECT_REFUSAL(validate_bus({64, 32, board("pynqz1")}), "0 MHz");
  const BusRequest fast{.clock_mhz = 400};
  EXPECT_EQ(fast.for_architecture("zcu104", {}), (Bus{128, 32}));
  EXPECT_EQ(fast.quoted_clock_mhz(fast.for_architecture("zcu104", {})), 400);
}

}  // namespace
}  // namespace systola
