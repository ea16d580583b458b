#include <gtest/gtest.h>

#include <algorithm>

#include "compiler/ir/geometry/runs.h"
#include "compiler/ir/repeats.h"
#include "tests/compiler/lower/test_model.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

using enum op::BinaryFunction;
using Names = std::vector<std::string>;
using Runs = std::vector<Run>;

template <typename Kind>
int64_t count_steps(const TiledLayer& layer) {
  return std::ranges::count_if(layer.steps, [](const Step& step) { return std::holds_alternative<Kind>(step); });
}

TEST(Runs, FollowRowsAndThenPowersOfTwo) {
  EXPECT_EQ(find_runs(identity_pairs(100)), (Runs{{0, 0, 100}}));
  EXPECT_EQ(find_runs({{1, 0}, {2, 1}, {3, 2}, {5, 4}, {6, 5}, {7, 6}}), (Runs{{1, 0, 3}, {5, 4, 3}}));
  // Doubling every pixel would need a step of zero along the row.
  EXPECT_EQ(find_runs({{0, 0}, {1, 0}, {2, 1}, {3, 1}, {4, 2}, {5, 2}}), (Runs{{0, 0, 3, 2, 1}, {1, 0, 3, 2, 1}}));
}

TEST(Runs, BroadcastReduceAndKeepAwkwardSteps) {
  EXPECT_EQ(find_runs({{0, 7}, {1, 7}, {2, 7}}), (Runs{{0, 7, 3, 1, 0}}));
  EXPECT_EQ(find_runs({{0, 0}, {0, 1}, {0, 2}}), (Runs{{0, 0, 3, 0, 1}}));
  EXPECT_EQ(find_runs({{0, 0}, {3, 1}, {6, 2}, {9, 3}}), (Runs{{0, 0, 4, 3, 1}}));
}

TEST(Lower, PrintsAConvolutionWithItsActivation) {
  TestModel m;
  const ValueId x = m.input("x", {1, 1, 8});
  const ValueId y = m.conv({.pads_before = {1}}, {x, m.constant({1, 1, 3}, {1, 2, 3})}, {1});
  EXPECT_EQ(print_tiled(m.check(m.relu(y), 2)),
            "b0 = x: 1 channel in 1 block of 8 pixels\n"
            "b1 = y: 1 channel in 1 block of 8 pixels\n"
            "input x [1,1,8], channels on axis 1: b0\n"
            "layer Conv (Conv+Clip): 1 block of 8 pixels\n"
            "  s0 = dense, 1 group of 1 to 1, over 1 by 8 (kernel 3, pad 1)\n"
            "  t0 = b0 7x(1<-0) for s0.0\n"
            "  t1 = b0 8x(0<-0) for s0.1\n"
            "  t2 = b0 7x(0<-1) for s0.2\n"
            "  contract 3 products of 3 tiles, weights 0..3, bias 0\n"
            "  clamp from 0 to inf\n"
            "  store b1\n"
            "output y [1,1,8], channels on axis 1: b1\n");
}

TEST(Lower, ConvolutionsSpendNothingOnPaddingOrZeroTiles) {
  TestModel m;
  const TiledNetwork network = m.check(m.same_conv(m.input("x", {2, 9, 5, 7}), 9, 3, 1, 9), 4);
  const int64_t pairs = int64_t{2} * (3 * 5 - 2) * (3 * 7 - 2);
  EXPECT_EQ(network.layers.at(0).outline.macs, 9 * pairs);
  EXPECT_EQ(array_vectors(network.layers.at(0)), 3 * pairs);

  TestModel tiny;
  EXPECT_EQ(tiny.check(tiny.same_conv(tiny.input("x", {1, 2, 1, 1}), 2, 3), 4).layers.at(0).outline.taps.size(), 1);
}

TEST(Lower, StridedConvolutionStepsThroughItsInput) {
  TestModel m;
  const TiledNetwork network = m.check(m.same_conv(m.input("x", {1, 5, 4, 16}), 5, 1, 2), 4);
  EXPECT_EQ(network.layers.at(0).outline.taps.at(0).runs, (Runs{{0, 0, 8, 1, 2}, {8, 32, 8, 1, 2}}));
}

TEST(Lower, ChannelsLastPortsMoveNoData) {
  TestModel m;
  const ValueId x = m.transpose(m.input("x", {1, 4, 5, 3}), {0, 3, 1, 2});
  const TiledNetwork network = m.check(m.transpose(m.same_conv(x, 6, 3), {0, 2, 3, 1}), 4);
  EXPECT_EQ(operators_of(network), Names{"Conv"});
  EXPECT_EQ(network.inputs.at(0).port.channel_axis, 3);
  EXPECT_EQ(network.outputs.at(0).port.channel_axis, 3);
}

TEST(Lower, FlattenShuffleConcatAndPadFoldIntoTheirReader) {
  TestModel m;
  const ValueId x = m.input("x", {1, 8, 6, 6});
  const ValueId joined = m.add(op::Concat{1}, {m.slice(x, 1, 4, 4), m.same_conv(x, 4, 1)});
  const ValueId shuffled = m.reshape(m.transpose(m.reshape(joined, {1, 2, 4, 6, 6}), {0, 2, 1, 3, 4}), {1, 8, 6, 6});
  const ValueId padded = m.add(op::Take{2, {-1, 0, 1, 2, 3, 4, 5, 4}}, {shuffled});
  const ValueId flat = m.reshape(m.same_conv(padded, 5, 3), {1, 240});
  const TiledNetwork network = m.check(m.add(op::MatMul{}, {flat, m.weights({240, 3})}), 4);
  EXPECT_EQ(operators_of(network), (Names{"Conv", "Conv", "MatMul"}));
}

TEST(Lower, CopiesAScatteredInputThatIsReadOften) {
  TestModel m;
  const ValueId sparse = m.slice(m.input("x", {1, 16, 6, 6}), 1, 0, 4, 4);
  EXPECT_EQ(operators_of(m.check(m.same_conv(sparse, 8, 3), 4)), (Names{"Copy", "Conv"}));
}

TEST(Lower, MatMulTakesWeightsOnEitherSideAndInBatches) {
  TestModel m;
  const ValueId left = m.add(op::MatMul{}, {m.weights({3, 1, 6, 5}), m.input("x", {2, 5, 7})});
  const TiledNetwork network = m.check(m.add(op::MatMul{}, {left, m.weights({2, 7, 3})}), 4);
  EXPECT_EQ(network.inputs.at(0).port.channel_axis, 1);
  EXPECT_EQ(network.layers.front().outline.macs, 3 * 2 * 6 * 7 * 5);
}

/// Two blocks of a pre-activation ResNet, the first with a convolution on its shortcut.
ValueId residual_blocks(TestModel& m) {
  const ValueId x = m.input("x", {1, 5, 4, 4});
  const ValueId first = m.binary(Add, m.normalize(m.same_conv(x, 6, 3)), m.normalize(m.same_conv(x, 6, 1)));
  const ValueId branch = m.same_conv(m.relu(m.normalize(first)), 6, 3);
  return m.relu(m.normalize(m.binary(Add, first, branch)));
}

TEST(Fusion, AResidualBlockIsOneLayerForEachConvolutionOnItsPath) {
  TestModel m;
  const TiledNetwork network = m.check(residual_blocks(m), 4);
  ASSERT_EQ(network.layers.size(), 2);
  const TiledLayer& first = network.layers[0];
  EXPECT_EQ(first.outline.taps.size(), 10);
  EXPECT_EQ(count_steps<step::Combine>(first), 0);
  EXPECT_EQ(count_steps<step::Affine>(first), 1);
  EXPECT_EQ(count_steps<step::Store>(first), 2);
  EXPECT_EQ(network.layers[1].outline.operators, "Conv+Add+Mul+Add+Clip");
  EXPECT_EQ(network.layers[1].steps.size(), 4);
}

TEST(Fusion, TensilMultipliesOnTheArray) {
  TestModel m;
  const TiledNetwork network = m.check(residual_blocks(m), 4, Tune::Tensil);
  EXPECT_EQ(network.layers.size(), 4);
  for (const TiledLayer& layer : network.layers) EXPECT_EQ(count_steps<step::Affine>(layer), 0);
}

TEST(Fusion, NormalisationAfterAReluFoldsThroughIt) {
  TestModel m;
  const TiledNetwork network = m.check(m.normalize(m.relu(m.same_conv(m.input("x", {1, 3, 4, 4}), 9, 3))), 4);
  EXPECT_EQ(network.layers.at(0).steps.size(), 2);
}

TEST(Fusion, ALayerWaitsForALaterOperand) {
  TestModel m;
  const ValueId lateral = m.same_conv(m.input("fine", {1, 3, 8}), 4, 1);
  const ValueId coarse = m.relu(m.same_conv(m.input("coarse", {1, 3, 4}), 4, 1));
  const ValueId doubled = m.add(op::Take{2, {0, 0, 1, 1, 2, 2, 3, 3}}, {coarse});
  EXPECT_EQ(operators_of(m.check(m.binary(Sub, doubled, lateral), 4)), (Names{"Conv+Clip", "Conv+Sub"}));
}

TEST(Fusion, ALongSumIsCutIntoLayersOfBoundedSize) {
  TestModel m;
  const ValueId x = m.input("x", {1, 3, 2});
  ValueId sum = m.same_conv(x, 3, 1);
  for (int term = 1; term < 70; ++term) sum = m.binary(Add, sum, m.same_conv(x, 3, 1));
  const TiledNetwork network = m.check(sum, 4);
  EXPECT_EQ(network.layers.front().outline.structures.size(), 32);
  for (const TiledLayer& layer : network.layers) EXPECT_LE(layer.outline.structures.size(), 32);
}

TEST(Repeats, FollowEqualWeightsIntoTheLayersAroundThem) {
  TestModel m;
  const ValueId weights = m.weights({5, 5});
  ValueId state = m.input("x", {2, 5});
  for (const std::string step : {"1", "2"}) {
    const ValueId product = m.add(op::MatMul{}, {state, weights});
    state = m.binary(Mul, product, product);
    m.rename(product, "product" + step);
    m.rename(state, "state" + step);
  }
  const TiledNetwork network = m.check(m.add(op::MatMul{}, {state, m.weights({5, 5})}), 4);
  std::vector<Names> sets;
  for (const std::vector<BufferId>& buffers : find_repeats(network).buffers) {
    Names& names = sets.emplace_back();
    for (const BufferId id : buffers) names.push_back(network.buffers[id].name);
  }
  EXPECT_EQ(sets, (std::vector<Names>{{"x", "state1", "state2"}, {"product1", "product2"}}));
}

TEST(Repeats, DifferentWeightsHaveNone) {
  TestModel m;
  const Repeats repeats = find_repeats(m.check(residual_blocks(m), 4));
  EXPECT_TRUE(repeats.stages.empty() && repeats.buffers.empty());
}

TEST(Lower, AGateIsReadWithAStepOfZero) {
  TestModel m;
  const ValueId x = m.input("x", {1, 5, 3, 3});
  const TiledNetwork network = m.check(m.binary(Mul, x, m.pool(x, op::Reduction::Sum, 3, 1)), 4);
  EXPECT_EQ(network.layers.back().outline.taps.back().runs, (Runs{{0, 0, 9, 1, 0}}));
}

TEST(Lower, AStockArrayFillsItsLanesForACurve) {
  TestModel m;
  const ValueId mask = m.unary(op::UnaryFunction::Sigmoid, m.same_conv(m.input("x", {2, 8, 8, 9}), 2, 1));
  const TiledNetwork network = m.check(mask, 8);
  EXPECT_EQ(operators_of(network), (Names{"Conv", "Copy+Sigmoid", "Copy"}));
  EXPECT_EQ(network.layers.at(1).outline.pixels, 2 * 8 * 9 / 4);
  EXPECT_EQ(m.check(extended_with(8)).layers.size(), 1);
}

TEST(Lower, MaxPoolIsOneLayerOfSteps) {
  TestModel m;
  const TiledNetwork network = m.check(m.pool(m.input("x", {1, 5, 9, 12}), op::Reduction::Max, 3, 2, 1), 4);
  ASSERT_EQ(network.layers.size(), 1);
  EXPECT_EQ(count_steps<step::Combine>(network.layers[0]), 9);
}

TEST(Lower, LargeAveragesKeepTheirWeightsLarge) {
  TestModel m;
  const TiledNetwork network = m.check(m.pool(m.input("x", {1, 9, 100, 100}), op::Reduction::Sum, 100, 1), 4);
  for (const TiledLayer& layer : network.layers) {
    EXPECT_GE(std::ranges::max(layer.contraction.tiles), 0.11);
    EXPECT_LE(std::ranges::max(layer.contraction.tiles), 0.5);
    EXPECT_EQ(layer.outline.taps.size(), 1);
  }
}

TEST(Lower, AnExtendedArrayAveragesInOneReducingRun) {
  TestModel m;
  m.output(m.pool(m.input("x", {1, 8, 7, 7}), op::Reduction::Sum, 7, 1));
  const TiledNetwork network = m.check(extended_with(4));
  ASSERT_EQ(network.layers.size(), 1);
  EXPECT_EQ(network.layers[0].outline.taps.at(0).runs, (Runs{{0, 0, 49, 0, 1}}));
  EXPECT_EQ(network.layers[0].contraction.tiles.size(), 16);
}

TEST(Lower, RunsAShrinkingLayerBeforeAGrowingOne) {
  TestModel m;
  const ValueId wide = m.same_conv(m.input("x", {1, 4, 8}), 32, 1);
  m.output(m.same_conv(m.same_conv(m.input("z", {1, 4, 8}), 64, 1), 4, 1));
  const TiledNetwork network = m.check(m.same_conv(wide, 4, 1), 4);
  std::vector<int> blocks(network.layers.size());
  std::ranges::transform(network.layers, blocks.begin(), [](const TiledLayer& layer) { return layer.outline.blocks; });
  EXPECT_EQ(blocks, (std::vector<int>{8, 1, 16, 1}));
}

TEST(Lower, RefusesATensorLargerThanDramAtOnce) {
  TestModel m;
  m.output(m.same_conv(m.input("image", {1, 3, 10000, 10000}), 2, 3));
  for (const Architecture& arch : {stock_with(8), extended_with(8)}) {
    EXPECT_REFUSAL(lower(partition(m.graph(), Target(arch), HostOps::Anywhere).parts.at(0).graph, Target(arch)),
                   "dram0_depth");
  }
}

TEST(Verify, FindsBrokenLayers) {
  TestModel m;
  const TiledNetwork good = m.check(m.pool(m.same_conv(m.input("x", {1, 3, 4, 4}), 5, 3), op::Reduction::Max, 2, 2), 4);
  const std::vector<void (*)(TiledNetwork&)> faults{
      [](TiledNetwork& n) { std::swap(n.layers[0], n.layers[1]); },
      [](TiledNetwork& n) { n.layers[0].outline.taps[0].runs[0].count = 17; },
      [](TiledNetwork& n) { n.layers[0].contraction.products[0][0].tile = 99; },
      [](TiledNetwork& n) { n.layers[1].outline.taps[0].runs.pop_back(); },
      [](TiledNetwork& n) { n.layers[1].steps.pop_back(); },
      [](TiledNetwork& n) { n.outputs[0].port.channel_axis = 3; },
  };
  for (const auto fault : faults) {
    TiledNetwork broken = good;
    fault(broken);
    EXPECT_THROW(verify_tiled(broken), InternalError);
  }
}

}  // namespace
}  // namespace systola
