#include "sim/profile/profile.h"

#include <gtest/gtest.h>

#include "arch/int8/encoding.h"
#include "arch/int8/waits.h"
#include "sim/profile/html_report.h"
#include "sim/profile/losses.h"
#include "sim/profile/perfetto.h"
#include "sim/profile/tables.h"
#include "support/json.h"
#include "tests/sim/int8_emulator/programs.h"

namespace systola::int8 {
namespace {

using Rows = std::vector<std::vector<std::string>>;

/// A narrow convolution and a depthwise one, on a core that can make 8 * 8 + 4 * 8 products a cycle.
class Int8Profile : public testing::Test {
 protected:
  Int8Profile() {
    const Program program{load(0, 0, 256),
                          with(sums(Opcode::MatMul, 0, 24, true), [](Instruction& it) { it.loads_constants = true; }),
                          drain(Unit::Array, 300, 24),
                          with(sums(Opcode::Filter, 300, 20, true),
                               [](Instruction& it) {
                                 it.taps = 3;
                                 it.constants = 300;
                               }),
                          drain(Unit::Window, 400, 20),
                          store(400, 300, 20)};
    artifacts_ = {.arch = small_core(), .program = encode_program(synchronise(program, 8).program)};
    artifacts_.metadata =
        Metadata{.layers = {{.name = "wide", .operators = "Conv", .macs = 384, .kind = "convolution 1x1"},
                            {.name = "deep", .operators = "Conv", .macs = 480, .kind = "depthwise 3x1"}},
                 .ranges = {{0, 3}, {1, 3}},
                 .macs = 864};
    // Both Drains start long before their sums.
    Timeline timeline{.timings = {{2, 20}, {20, 52}, {3, 56}, {58, 80}, {4, 85}, {85, 95}},
                      .array = {{ArrayState::WaitsForDram0Read, 20},
                                {ArrayState::WaitsForWeights, 24},
                                {ArrayState::Busy, 34},
                                {ArrayState::WaitsForWeights, 37},
                                {ArrayState::Busy, 51},
                                {ArrayState::HasNoInstruction, 100}}};
    profile_ = make_profile(artifacts_, ProfiledProgram(artifacts_), {}, std::move(timeline));
  }

  Artifacts artifacts_;
  Profile profile_;
};

TEST_F(Int8Profile, ChargesAnIdleArrayToTheUnitThatWorks) {
  const Rows expected = {{"layer", "operators", "cycles", "utilization", "KiB read", "KiB written", "window vectors",
                          "busy", "reader", "writer", "weights", "window engine", "drain", "no instruction"},
                         {"wide", "Conv", "58", "6.9%", "2", "0", "0", "24", "18", "0", "4", "0", "8", "4"},
                         {"deep", "Conv", "42", "11.9%", "0", "1", "20", "0", "0", "10", "0", "22", "5", "5"},
                         {"total", "", "100", "9.0%", "2", "1", "20", "24", "18", "10", "4", "22", "13", "9"}};
  EXPECT_EQ(layer_table(profile_), expected);
  EXPECT_EQ(loss_table(profile_).at(1),
            (Rows::value_type{"wide", "convolution 1x1", "padding", "58", "6.9%", "54", "54.0%"}));
}

TEST_F(Int8Profile, CountsTheProductsOfBothEngines) {
  const JsonValue report = JsonValue::parse(profile_json(profile_), "report");
  EXPECT_EQ(report["made_products"].real(), 24 * 64 + 20 * 3 * 8);
  EXPECT_EQ(report["peak_products"].real(), 96);
  EXPECT_DOUBLE_EQ(report["utilization"].real(), 0.09);
  const JsonValue kind = report["kinds"].items().at(1);
  EXPECT_EQ(kind["kind"].text(), "depthwise 3x1");
  EXPECT_EQ(kind["main_cause"].text(), "window engine");
  EXPECT_EQ(kind["lost_cycles"].real(), 37);
}

TEST_F(Int8Profile, ShowsAllFiveUnits) {
  const std::string trace = perfetto_trace(profile_);
  const std::string page = html_report(profile_, artifacts_, 100);
  for (const std::string unit : {"reader", "writer", "array", "window engine", "drain"}) {
    EXPECT_NE(trace.find(R"("thread_name","args":{"name":")" + unit), std::string::npos) << unit;
    EXPECT_NE(page.find(">" + unit + "</text>"), std::string::npos) << unit;
  }
  EXPECT_NE(timings_csv(profile_).find("4,1,drain,58,85,"), std::string::npos);
  EXPECT_EQ(trace.find("DRAM1"), std::string::npos);
  EXPECT_NE(timings_csv(profile_).find("3,1,window engine,58,80,\"filter.finish"), std::string::npos);
}

}  // namespace
}  // namespace systola::int8
