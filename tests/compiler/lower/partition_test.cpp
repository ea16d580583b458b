#include <gtest/gtest.h>

#include <limits>

#include "support/text.h"
#include "tests/compiler/lower/test_model.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

using enum op::BinaryFunction;

/// Such as "Cast Div | Conv | Softmax".
std::string sides_of(TestModel& model, bool host_ops = true) {
  model.check(stock_with(4), Tune::Systola, host_ops);
  const Partition parts = partition(model.graph(), Target(stock_with(4)), host_ops);
  std::vector<std::string> words;
  for (const Graph* part : {&parts.before, &parts.array, &parts.after}) {
    for (const Node& node : part->nodes) words.push_back(node.origin);
    words.emplace_back("|");
  }
  words.pop_back();
  return join(words, " ");
}

TEST(Partition, APlainNetworkNeedsNoHost) {
  TestModel m;
  const ValueId x = m.transpose(m.normalize(m.input("x", {1, 4, 4, 3})), {0, 3, 1, 2});
  m.output(m.reshape(m.relu(m.same_conv(x, 5, 3)), {1, 80}));
  EXPECT_EQ(sides_of(m), "| Mul Add Transpose Conv Clip Reshape |");
  EXPECT_TRUE(partition(m.graph(), Target(stock_with(4)), true).host_notes.empty());
}

TEST(Partition, TheHostTakesBothEndsAndSaysSo) {
  TestModel m;
  const ValueId bytes = m.cast(m.input("x", {1, 3, 4}, ElementType::Uint8), ElementType::Float32);
  const ValueId logits = m.relu(m.same_conv(m.binary(Div, bytes, m.constant({}, {255})), 5, 3));
  m.rename(logits, "logits");
  m.output(m.binary(Mul, m.softmax(m.reshape(logits, {1, 20})), m.constant({}, {100})));
  EXPECT_EQ(sides_of(m), "Cast Div | Conv Clip | Reshape Softmax Mul");
  EXPECT_EQ(
      partition(m.graph(), Target(stock_with(4)), true).host_notes.back(),
      "The host runs Reshape, Softmax, Mul after the array. A Tensil driver does not, and sees 'logits' [1,5,4].");
  EXPECT_REFUSAL(partition(m.graph(), Target(stock_with(4)), false), "--host-ops true");
}

TEST(Partition, ALargeDepthToSpaceRunsOnTheHostOnlyIfItMay) {
  TestModel m;
  const ValueId split = m.reshape(m.same_conv(m.input("x", {1, 2, 40, 40}), 4, 1), {1, 2, 2, 40, 40});
  m.output(m.reshape(m.transpose(split, {0, 3, 1, 4, 2}), {1, 1, 80, 80}));
  EXPECT_EQ(sides_of(m), "| Conv | Reshape Transpose Reshape");
  EXPECT_EQ(sides_of(m, false), "| Conv Reshape Transpose Reshape |");
}

TEST(Partition, RefusesHostOperatorsBetweenProductsAndNamesTheCut) {
  TestModel m;
  const ValueId features = m.same_conv(m.input("x", {1, 3, 4}), 5, 1);
  m.rename(features, "conv;bias");
  m.label("attention", "Softmax");
  const ValueId weighted = m.softmax(m.relu(features));
  m.label("power", "Pow");
  m.output(m.same_conv(m.binary(Pow, weighted, m.constant({}, {2})), 5, 1));
  for (const char* words : {"'attention' (Softmax)", "'power' (Pow)", "-o 'conv;bias'"}) {
    EXPECT_REFUSAL(partition(m.graph(), Target(stock_with(4)), true), words);
  }
}

TEST(Partition, NeverRunsAProductOnTheHost) {
  TestModel m;
  m.output(m.add(op::MatMul{}, {m.input("a", {2, 3}), m.input("b", {3, 2})}));
  EXPECT_REFUSAL(partition(m.graph(), Target(stock_with(4)), true), "one of 'a' and 'b' must be constant");
}

TEST(Partition, KeepsInfinitiesAndTheirStandInsOffTheArray) {
  for (const float low : {-std::numeric_limits<float>::infinity(), std::numeric_limits<float>::lowest(), -1e9F}) {
    TestModel m;
    const ValueId mask = m.constant({2}, {0, low});
    m.output(m.softmax(m.binary(Add, m.add(op::MatMul{}, {m.input("x", {1, 3}), m.weights({3, 2})}), mask)));
    EXPECT_EQ(sides_of(m), "| MatMul | Add Softmax") << low;
  }
}

TEST(Partition, HandlesOutputsThatNeedNoWorkAndInputsThatNothingReads) {
  TestModel m;
  const ValueId x = m.input("x", {2, 3});
  m.input("unused", {4});
  const ValueId y = m.relu(m.add(op::Concat{1}, {x, m.slice(x, 1, 0, 0)}));
  for (const ValueId id : {x, y, y, m.weights({2})}) m.output(id);
  const TiledNetwork network = m.check(stock_with(4), Tune::Systola, false);
  EXPECT_EQ(network.inputs.size(), 1);
  EXPECT_EQ(network.outputs.size(), 3);
}

TEST(Partition, MayLeaveTheArrayNothing) {
  TestModel m;
  m.output(m.relu(m.softmax(m.input("x", {2, 3}))));
  EXPECT_EQ(sides_of(m), "Softmax Clip | |");
}

TEST(Packing, AResNetStemTakesTwelvePassesAndKeepsItsCount) {
  TestModel m;
  m.output(m.same_conv(m.input("x", {1, 3, 32, 32}), 16, 7, 2));
  const TiledNetwork plain = m.check(stock_with(3));
  const TiledNetwork packed = m.check(extended_with(16), Tune::Systola, false);
  EXPECT_EQ(array_vectors(packed.layers.at(0)), 12 * 16 * 16);
  EXPECT_LE(packed.buffers[packed.inputs.at(0).buffer].vectors(), 2 * 32 * 32);
  EXPECT_EQ(packed.layers.at(0).outline.macs, plain.layers.at(0).outline.macs);
}

TEST(Packing, AStockArrayPacksInALayerOfItsOwn) {
  TestModel m;
  m.output(m.same_conv(m.input("x", {1, 1, 28, 28}), 32, 5));
  const TiledNetwork network = m.check(stock_with(16));
  EXPECT_TRUE(partition(m.graph(), Target(stock_with(16)), true).before.outputs.empty());
  ASSERT_EQ(operators_of(network), (std::vector<std::string>{"Pack", "Conv"}));
  EXPECT_LE(array_vectors(network.layers[0]) + array_vectors(network.layers[1]), 16 * 28 * 28);
  EXPECT_EQ(network.layers[1].outline.macs, 32 * (5 * 28 - 6) * (5 * 28 - 6));
}

TEST(Packing, LeavesAnInputThatHasOtherReaders) {
  TestModel m;
  const ValueId x = m.input("x", {1, 3, 8, 8});
  m.output(m.binary(Add, x, m.same_conv(x, 3, 3)));
  EXPECT_EQ(m.check(extended_with(16)).inputs.at(0).port.name, "x");
}

}  // namespace
}  // namespace systola
