#include "sim/profile/profile.h"

#include <gtest/gtest.h>

#include "sim/profile/html_report.h"
#include "sim/profile/losses.h"
#include "sim/profile/perfetto.h"
#include "sim/profile/tables.h"
#include "sim/profile/time_series.h"
#include "support/json.h"
#include "tests/sim/programs.h"

namespace systola {
namespace {

constexpr const char* kMarkup = R"(<img src=x onerror='alert("&")'>)";

/// A dense layer, a pooling layer without MatMuls, and another dense layer.
class Profiled : public testing::Test {
 protected:
  Profiled() {
    const Program program = {data_move(Flow::Dram0ToLocal, {}, {}, 10),
                             mat_mul({}, {}, 10),
                             data_move(Flow::AccumulatorToLocal, {20}, {}, 10),
                             mat_mul({20}, {10}, 5),
                             mat_mul({25}, {15}, 5),
                             data_move(Flow::LocalToDram0, {20}, {}, 1)};
    artifacts_ = artifacts_of(small_architecture(), program, 10);
    artifacts_.metadata = Metadata{.layers = {{"first", "Gemm", 160}, {kMarkup, "MaxPool"}, {"last", "Gemm", 80}},
                                   .ranges = {{0, 2}, {1, 1}, {2, 3}},
                                   .macs = 240};
    const std::vector<Timing> timings = {
        {0, 20}, {20, 35, Unit::Dram0Read}, {35, 50}, {55, 65, Unit::Vector}, {60, 70, Unit::Array}, {70, 90}};
    profile_ = make_profile(artifacts_, program, {}, estimated_timeline(program, timings, 100));
  }

  Artifacts artifacts_;
  Profile profile_;
};

TEST_F(Profiled, ChargesEachCycleToOneLayer) {
  const std::vector<std::vector<std::string>> expected = {
      {"layer", "operators", "cycles", "utilization", "KiB read", "KiB written", "busy", "DRAM0 read", "vector",
       "no instruction"},
      {"first", "Gemm", "30", "33.3%", "1", "0", "10", "20", "0", "0"},
      {kMarkup, "MaxPool", "15", "0.0%", "0", "0", "0", "0", "15", "0"},
      {"last", "Gemm", "55", "9.1%", "0", "1", "10", "0", "10", "35"},
      {"total", "", "100", "15.0%", "1", "1", "20", "20", "25", "35"}};
  EXPECT_EQ(layer_table(profile_), expected);
}

TEST_F(Profiled, RanksLayersAndKindsByTheCyclesThatTheyLose) {
  const std::vector<std::vector<std::string>> layers = {
      {"layer", "kind", "main cause", "cycles", "utilization", "lost cycles", "of the run"},
      {"last", "Gemm", "no instruction", "55", "9.1%", "50", "50.0%"},
      {"first", "Gemm", "DRAM0 read", "30", "33.3%", "20", "20.0%"}};
  EXPECT_EQ(loss_table(profile_, 2), layers);
  const std::vector<std::vector<std::string>> kinds = {
      {"kind", "main cause", "layers", "cycles", "utilization", "lost cycles", "of the run"},
      {"Gemm", "no instruction", "2", "85", "17.6%", "70", "70.0%"},
      {"MaxPool", "vector", "1", "15", "0.0%", "15", "15.0%"}};
  EXPECT_EQ(kind_table(profile_), kinds);
}

TEST_F(Profiled, HasOneRowWithoutMetadata) {
  artifacts_.metadata.reset();
  const Profile profile = make_profile(artifacts_, profile_.program, {}, profile_.timeline);
  ASSERT_EQ(profile.layers.size(), 1);
  EXPECT_EQ(profile.layers[0].cycles(), 100);
  EXPECT_EQ(profile.summary.macs, 320);
  EXPECT_TRUE(profile.summary.macs_are_padded);
}

TEST_F(Profiled, CreditsOnlyTheProductsThatWereMade) {
  artifacts_.metadata->layers[0].macs = 4000;
  artifacts_.metadata->macs = 4080;
  const Profile profile = make_profile(artifacts_, profile_.program, {}, profile_.timeline);
  EXPECT_EQ(layer_table(profile).at(1).at(3), "33.3%");
  const JsonValue report = JsonValue::parse(profile_json(profile), "report");
  EXPECT_EQ(report["macs"].real(), 4080);
  EXPECT_EQ(report["made_products"].real(), 320);
  EXPECT_DOUBLE_EQ(report["utilization"].real(), 0.2);
}

TEST_F(Profiled, AveragesOverBins) {
  const auto expect_near = [](const Series& found, const Series& expected) {
    ASSERT_EQ(found.size(), expected.size());
    for (size_t bin = 0; bin < found.size(); ++bin) EXPECT_NEAR(found[bin], expected[bin], 1e-9) << bin;
  };
  expect_near(state_series(profile_, ArrayState::Busy, 4), {0.2, 0.2, 0.4, 0});
  expect_near(unit_series(profile_, Unit::Array, 2), {0.3, 0.3});
  expect_near(memory_series(profile_, artifacts_, Memory::Accumulator, 5), {0, 10, 5, 0, 0});
  expect_near(memory_series(profile_, artifacts_, Memory::Dram0, 5), {10, 0, 0, 0.5, 1});
}

TEST_F(Profiled, WritesJsonThatKeepsNames) {
  const JsonValue report = JsonValue::parse(profile_json(profile_), "report");
  EXPECT_TRUE(report["estimate"].boolean());
  EXPECT_DOUBLE_EQ(report["utilization"].real(), 0.15);
  EXPECT_EQ(report["layers"].items().at(1)["name"].text(), kMarkup);
  EXPECT_EQ(report["total"]["array_cycles"]["dram0_read"].real(), 20);
}

/// The start and the end of each slice on a track, in turn.
std::vector<double> slice_edges(const std::string& trace, const std::string& track) {
  std::vector<double> edges;
  double number = -1;
  for (const JsonValue& event : JsonValue::parse(trace, "trace")["traceEvents"].items()) {
    if (event["name"].text() == "thread_name" && event["args"]["name"].text() == track) number = event["tid"].real();
    if (event["ph"].text() != "X" || event["tid"].real() != number) continue;
    edges.insert(edges.end(), {event["ts"].real(), event["ts"].real() + event["dur"].real()});
  }
  return edges;
}

TEST_F(Profiled, TracesEachUnitWithoutOverlaps) {
  EXPECT_EQ(slice_edges(perfetto_trace(profile_), "array"), (std::vector<double>{20, 35, 55, 60, 60, 70}));
  EXPECT_EQ(slice_edges(perfetto_trace(profile_, 2), "array"), (std::vector<double>{20, 35, 55, 70}));
}

TEST_F(Profiled, KeepsMarkupOutOfTheReport) {
  const std::string page = html_report(profile_, artifacts_, 100);
  EXPECT_EQ(page.find("<img"), std::string::npos);
  EXPECT_NE(page.find("&#60;img"), std::string::npos);
  EXPECT_NE(page.find("An estimate"), std::string::npos);
}

TEST(LateWeights, AreBlamedOnDramUntilTheyReachLocalMemory) {
  const Program program = {mat_mul({}, {}, 10),   data_move(Flow::Dram1ToLocal, {20}, {}, 5),
                           load_weights({20}, 5), mat_mul({}, {}, 2),
                           load_weights({20}, 5), mat_mul({}, {}, 2)};
  const std::vector<Timing> timings = {
      {0, 15}, {0, 40}, {40, 45}, {47, 55, Unit::Weights}, {47, 52}, {52, 60, Unit::Weights}};
  const Profile profile =
      make_profile(artifacts_of(small_architecture(), program), program, {}, estimated_timeline(program, timings, 60));
  EXPECT_EQ(profile.total.cycles_in(ArrayState::WaitsForDram1Read), 30);
  EXPECT_EQ(profile.total.cycles_in(ArrayState::WaitsForWeights), 10);
}

TEST(TwoPrograms, AreProfiledEndToEndWithTheHostsStepBetweenThem) {
  const Program half = {data_move(Flow::Dram0ToLocal, {}, {}, 1), mat_mul({}, {}, 10)};
  const Program program = {half[0], half[1], half[0], half[1]};
  Artifacts artifacts = artifacts_of(small_architecture(), program);
  artifacts.metadata =
      Metadata{.steps = {ProgramStep{{{}}, {}, 0, 2}, HostStep{"", kMarkup, 7, 0.002}, ProgramStep{{}, {{}}, 2, 2}},
               .layers = {{"first", "Gemm", 160}, {"second", "Gemm", 160}},
               .ranges = {{0, 2}, {1, 2}},
               .macs = 320};
  const std::vector<Timing> timings = {{0, 20}, {20, 35, Unit::Dram0Read}};
  const Profile profile =
      make_profile(artifacts, program, {},
                   join_timelines({estimated_timeline(half, timings, 100), estimated_timeline(half, timings, 50)}));
  EXPECT_EQ(profile.layers.at(0).cycles(), 100);
  EXPECT_EQ(profile.layers.at(1).cycles(), 50);
  EXPECT_EQ(slice_edges(perfetto_trace(profile), "programs"), (std::vector<double>{0, 100, 100, 150}));
  EXPECT_EQ(slice_edges(perfetto_trace(profile), "array"), (std::vector<double>{20, 35, 120, 135}));
  const std::vector<std::vector<std::string>> steps = {{"step", "work", "cycles", "core ms", "host ms (estimate)"},
                                                       {"core", "2 instructions", "100", "0.010", ""},
                                                       {"host", kMarkup, "", "", "2.000"},
                                                       {"core", "2 instructions", "50", "0.005", ""},
                                                       {"total", "", "150", "0.015", "2.000"}};
  EXPECT_EQ(step_table(profile.summary, 10), steps);
  EXPECT_EQ(JsonValue::parse(profile_json(profile), "report")["host_macs"].real(), 7);
  const std::string page = html_report(profile, artifacts, 10);
  EXPECT_NE(page.find("host ms (estimate)"), std::string::npos);
  EXPECT_EQ(page.find("<img"), std::string::npos);
}

TEST(EmptyProfile, HasNothingUndefinedInItsReport) {
  const Artifacts artifacts = artifacts_of(small_architecture(), {});
  const std::string page = html_report(make_profile(artifacts, Program(), {}, {}), artifacts, 100);
  EXPECT_EQ(page.find("nan"), std::string::npos);
}

}  // namespace
}  // namespace systola
