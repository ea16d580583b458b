#include <gtest/gtest.h>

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
  const Metadata& used = search.compilation.artifacts.metadata.value();
  EXPECT_GE(winner.arch.dram0_depth, used.dram0_vectors + 2);
  EXPECT_LT(winner.arch.dram0_depth, 2 * std::max<int64_t>(used.dram0_vectors + 2, winner.arch.local_depth));
  EXPECT_LT(winner.arch.dram1_depth, 2 * std::max<int64_t>(used.dram1_vectors, winner.arch.local_depth));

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

TEST(Explore, LeavesTheDramThatPackingNeeds) {
  GraphBuilder builder;
  const ValueId image = builder.input("image", {1, 1, 192, 192});
  builder.output(builder.conv({.strides = {4, 4}}, {image, builder.constant({4, 1, 4, 4}, std::vector(64, 0.5F))}));
  const Search search = search_architectures(builder.finish(), find_board("pynqz1"), {.extended = true});
  EXPECT_LT(search.winner.estimated_cycles, search.trade_off.front().estimated_cycles * 102 / 100);
  EXPECT_EQ(search.winner.arch.dram0_depth, 1 << 16);
}

TEST(Explore, SaysWhyNothingWorks) {
  EXPECT_REFUSAL(search_demo("pynqz1", {.compile = {.host_ops = false}}), "no architecture for pynqz1", "Softmax");
  EXPECT_REFUSAL(search_demo("pynqz1", {.base = {.data_type = DataType::Fp32Bp16}, .extended = true}), "up to 18 bits");
  EXPECT_REFUSAL(search_demo("pynqz1", {.base = {.data_type = DataType::Float32}}), "FLOAT32");
  EXPECT_REFUSAL(search_demo("pynqz1", {.compile = {.schedule = {.bus = {128}}}}), "64 bits wide");
}

}  // namespace
}  // namespace systola
