#include "explore/explore.h"

#include <gtest/gtest.h>

#include <cmath>

#include "arch/architecture_file.h"
#include "compiler/onnx/import.h"
#include "explore/report.h"
#include "explore/search.h"
#include "graph/builder.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

Search search_demo(const char* board, const SearchOptions& options = {}) {
  return search_architectures(import_onnx("demo/fashion.onnx", {}), find_board(board), options);
}

Workload convolution(int64_t channels, int64_t side) {
  GraphBuilder builder;
  const ValueId image = builder.input("image", {1, channels, side, side});
  builder.output(builder.conv(
      {}, {image, builder.constant({channels, channels, 3, 3}, std::vector(9 * channels * channels, 0.01F))}));
  return {fmt::format("conv{}", channels), builder.finish()};
}

TEST(Explore, FindsATradeOffWithinTheBoard) {
  const Board& board = find_board("pynqz1");
  const Search search = search_demo("pynqz1");
  EXPECT_LT(search.compiles, 120);
  ASSERT_GT(search.trade_off.size(), 5U);
  EXPECT_EQ(search.trade_off.back().arch.array_size, 2);
  for (const Design& design : search.trade_off) {
    EXPECT_NO_THROW(check_fit(design.arch, {}, board));
    for (const Design& other : search.trade_off) {
      EXPECT_FALSE(other.estimated_cycles < design.estimated_cycles && other.resources.dsps <= design.resources.dsps &&
                   other.resources.block_rams <= design.resources.block_rams);
    }
  }

  const Design& winner = search.winner;
  EXPECT_LT(winner.estimated_cycles, search.base.value().metadata.value().estimated_cycles);
  EXPECT_LT(winner.estimated_cycles, search.trade_off.front().estimated_cycles * 102 / 100);
  EXPECT_EQ(search.compilation.artifacts.arch, winner.arch);
  for (const int64_t depth : {winner.arch.dram0_depth, winner.arch.dram1_depth}) {
    EXPECT_GE(depth * winner.arch.vector_bytes(), board.ddr_bytes / 2) << "the next model may be larger";
  }

  const std::string table = print_trade_off(search, board, 50);
  EXPECT_EQ(std::ranges::count(table, '*'), 1) << table;
}

TEST(Explore, KeepsToTheKindAndTheDataTypeAskedFor) {
  const Search wide = search_demo("pynqz1", {.base = {.data_type = DataType::Fp32Bp16}});
  for (const Design& design : wide.trade_off) {
    EXPECT_EQ(design.arch.data_type, DataType::Fp32Bp16);
    EXPECT_LE(design.arch.array_size, 6);
  }
  for (const Design& design : search_demo("pynqz1", {.extended = true}).trade_off) {
    EXPECT_TRUE(design.arch.is_extended());
  }
}

TEST(Explore, KeepsTheDepthsThatTensilsDriversAllocate) {
  const SearchOptions options{.extended = false, .compile = {.schedule = {.tune = Tune::Tensil}}};
  const Search search = search_architectures(convolution(4, 4).graph, find_board("pynqz1"), options);
  EXPECT_EQ(search.winner.arch.dram0_depth, options.base.dram0_depth);
}

TEST(Explore, WeighsSeveralModelsAlikeAndComparesWithTheBestPreset) {
  const std::vector<Workload> models = {convolution(4, 16), convolution(30, 4)};
  const Exploration found =
      explore(models, find_board("pynqz2"), {.kinds = {"stock", "extended"}, .is_estimate = true});
  const std::vector<RunTime>& times = found.winner.times;
  ASSERT_EQ(times.size(), 2);
  EXPECT_NEAR(found.winner.estimated_cycles, std::sqrt(times[0].cycles * times[1].cycles), 1);
  ASSERT_EQ(found.presets.size(), 3);
  const Design& best = found.best_preset.value().design.value();
  for (const Rival& preset : found.presets) {
    if (preset.name == "pynqz1_int8") continue;
    EXPECT_LE(best.seconds(), preset.design.value().seconds()) << preset.name;
  }
  EXPECT_LT(found.winner.seconds(), best.seconds());
  const double gain = static_cast<double>(best.times[1].cycles) / static_cast<double>(times[1].cycles);
  const std::string verdict = print_verdict(found);
  EXPECT_NE(verdict.find(fmt::format("{:.2f} times the speed of {},", gain, found.best_preset->name)),
            std::string::npos)
      << verdict;
}

TEST(Explore, SearchesEightBitCoresAtTheirOwnClock) {
  const Board& board = find_board("pynqz1");
  std::vector<Workload> models = {convolution(48, 12)};
  const Exploration found = explore(models, board, {.kinds = {"extended", "8-bit"}, .is_estimate = true});
  EXPECT_EQ(found.winner.arch.data_type, DataType::Int8);
  EXPECT_EQ(found.best_preset.value().name, "pynqz1_int8");
  EXPECT_LE(found.winner.seconds(), 1.01 * found.best_preset->design.value().seconds());
  for (const Design& design : found.trade_off) {
    EXPECT_EQ(design.clock_mhz, design.arch.data_type == DataType::Int8 ? 100 : 50);
    EXPECT_NO_THROW(check_fit(design.arch, {}, board));
  }

  models[0].options.precision = Precision::Bits8;
  for (const Design& design : explore(models, board, {.bus = {.clock_mhz = 80}, .is_estimate = true}).trade_off) {
    EXPECT_EQ(design.arch.data_type, DataType::Int8);
    EXPECT_EQ(design.bus.clock_mhz, 80);
  }
  EXPECT_REFUSAL(explore(models, board, {.kinds = {"stock"}}), "--precision 8");
  EXPECT_REFUSAL(explore(models, board, {.kinds = {"int8"}}), "stock, extended, 8-bit");
  EXPECT_REFUSAL(explore(models, board, {.base = NamedArchitecture{"a"}, .kinds = {"8-bit"}}), "gives the data type");
}

TEST(Explore, RanksEightBitCoresAtTheWidthsThatCompileWillChoose) {
  std::vector<Workload> models = {convolution(24, 12)};
  Tensor sample{ElementType::Float32, {1, 24, 12, 12}};
  for (int i = 0; i < sample.size(); ++i) sample.floats.push_back(static_cast<float>(i % 97) / 97);
  models[0].options.calibration = {{sample}};
  const Exploration found = explore(models, find_board("pynqz1"), {.kinds = {"8-bit"}, .is_estimate = true});
  EXPECT_EQ(std::ranges::find(found.trade_off, found.winner.arch, &Design::arch)->estimated_cycles,
            found.winner.estimated_cycles);
}

TEST(Explore, SaysWhyNothingWorks) {
  EXPECT_REFUSAL(search_demo("pynqz1", {.compile = {.host_ops = false}}), "no architecture for pynqz1", "Softmax");
  EXPECT_REFUSAL(search_demo("pynqz1", {.base = {.data_type = DataType::Fp32Bp16}, .extended = true}), "up to 18 bits");
  EXPECT_REFUSAL(search_demo("pynqz1", {.base = {.data_type = DataType::Float32}}), "FLOAT32");
  EXPECT_REFUSAL(search_demo("pynqz1", {.compile = {.schedule = {.bus = {128}}}}), "64 bits wide");
}

}  // namespace
}  // namespace systola
