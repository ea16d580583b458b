#include <gtest/gtest.h>

#include <limits>

#include "support/text.h"
#include "tests/compiler/lower/test_model.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

using enum op::BinaryFunction;

Partition parts_of(TestModel& model, HostOps host_ops, int lanes = 4) {
  return partition(model.graph(), Target(stock_with(lanes)), host_ops);
}

/// Such as "Cast Div [Conv] Softmax", with the array's parts in brackets.
std::string sides_of(TestModel& model, bool host_ops = true) {
  model.check(stock_with(4), Tune::Systola, host_ops);
  std::vector<std::string> steps;
  for (const Part& part : parts_of(model, host_ops ? HostOps::Anywhere : HostOps::Never).parts) {
    std::vector<std::string> words;
    words.reserve(part.graph.nodes.size());
    for (const Node& node : part.graph.nodes) words.push_back(node.origin);
    steps.push_back(part.is_on_array ? "[" + join(words, " ") + "]" : join(words, " "));
  }
  return join(steps, " ");
}

ValueId linear(TestModel& m, ValueId x, int64_t outputs) {
  return m.add(op::MatMul{}, {x, m.weights({m.shape(x).back(), outputs})});
}

ValueId apply(TestModel& m, op::UnaryFunction function, ValueId x) { return m.add(op::Unary{function}, {x}); }

TEST(Partition, APlainNetworkNeedsNoHost) {
  TestModel m;
  const ValueId x = m.transpose(m.normalize(m.input("x", {1, 4, 4, 3})), {0, 3, 1, 2});
  m.output(m.reshape(m.relu(m.same_conv(x, 5, 3)), {1, 80}));
  EXPECT_EQ(sides_of(m), "[Mul Add Transpose Conv Clip Reshape]");
  EXPECT_TRUE(parts_of(m, HostOps::Anywhere).host_notes.empty());
}

TEST(Partition, TheHostTakesBothEndsAndSaysSo) {
  TestModel m;
  const ValueId bytes = m.cast(m.input("x", {1, 3, 4}, ElementType::Uint8), ElementType::Float32);
  const ValueId logits = m.relu(m.same_conv(m.binary(Div, bytes, m.constant({}, {255})), 5, 3));
  m.rename(logits, "logits");
  m.output(m.binary(Mul, m.softmax(m.reshape(logits, {1, 20})), m.constant({}, {100})));
  EXPECT_EQ(sides_of(m), "Cast Div [Conv Clip] Reshape Softmax Mul");
  EXPECT_EQ(
      parts_of(m, HostOps::Anywhere).host_notes.back(),
      "The host runs Reshape, Softmax, Mul after the array. A Tensil driver does not, and sees 'logits' [1,5,4].");
  EXPECT_REFUSAL(parts_of(m, HostOps::Never), "--host-ops true");
}

TEST(Partition, ALargeDepthToSpaceRunsOnTheHostOnlyIfItMay) {
  TestModel m;
  const ValueId split = m.reshape(m.same_conv(m.input("x", {1, 2, 40, 40}), 4, 1), {1, 2, 2, 40, 40});
  m.output(m.reshape(m.transpose(split, {0, 3, 1, 4, 2}), {1, 1, 80, 80}));
  EXPECT_EQ(sides_of(m), "[Conv] Reshape Transpose Reshape");
  EXPECT_EQ(sides_of(m, false), "[Conv Reshape Transpose Reshape]");
}

TEST(Partition, TheEndsRuleRefusesHostOperatorsBetweenProductsAndNamesTheCut) {
  TestModel m;
  const ValueId features = m.same_conv(m.input("x", {1, 3, 4}), 5, 1);
  m.rename(features, "conv;bias");
  m.label("attention", "Softmax");
  const ValueId weighted = m.softmax(m.relu(features));
  m.label("power", "Pow");
  m.output(m.same_conv(m.binary(Pow, weighted, m.constant({}, {2})), 5, 1));
  for (const char* words : {"'attention' (Softmax)", "'power' (Pow)", "--host-ops true", "-o 'conv;bias'"}) {
    EXPECT_REFUSAL(parts_of(m, HostOps::AtEnds), words);
  }
}

TEST(Partition, SuggestsNoCutThatLeavesTheArrayNothing) {
  TestModel m;
  m.output(linear(m, m.softmax(m.relu(m.input("x", {2, 3}))), 4));
  try {
    parts_of(m, HostOps::Never);
    FAIL();
  } catch (const UserError& error) {
    EXPECT_TRUE(std::string_view(error.what()).ends_with("--host-ops true would run it on the host")) << error.what();
  }
}

TEST(Partition, RunsAProductOfActivationsOnTheHostWithAWarning) {
  TestModel m;
  const ValueId x = m.input("x", {6, 8});
  const ValueId scores = m.add(op::MatMul{}, {linear(m, x, 4), m.transpose(linear(m, x, 4), {1, 0})});
  m.output(linear(m, m.softmax(m.binary(Mul, scores, m.constant({}, {0.5F}))), 5));
  EXPECT_EQ(sides_of(m), "[MatMul MatMul] Transpose MatMul Mul Softmax [MatMul]");
  EXPECT_EQ(parts_of(m, HostOps::Anywhere).warnings.at(0).find("the host makes 144 multiply-accumulates"), 0);
  EXPECT_REFUSAL(parts_of(m, HostOps::AtEnds), "must be constant");
}

TEST(Partition, BranchesShareTheirHostStep) {
  TestModel m;
  const ValueId shallow = linear(m, m.input("x", {64, 8}), 8);
  const ValueId deep = linear(m, m.relu(shallow), 8);
  m.output(m.binary(Add, linear(m, m.softmax(shallow), 8), linear(m, m.softmax(deep), 8)));
  const std::vector<Part> parts = parts_of(m, HostOps::Anywhere).parts;
  ASSERT_EQ(parts.size(), 3);
  EXPECT_EQ(parts[1].graph.nodes.size(), 2);
  m.check(stock_with(4));
}

TEST(Partition, CutsWhereTheLeastCrosses) {
  TestModel m;
  const ValueId features = m.relu(m.same_conv(m.input("x", {1, 4, 32, 32}), 4, 1));
  const ValueId weights = m.softmax(m.pool(features, op::Reduction::Max, 8, 8));
  m.output(m.same_conv(m.add(op::Take{2, std::vector<int64_t>(64, 1)}, {weights}), 4, 1));
  EXPECT_EQ(sides_of(m), "[Conv Clip Window] Softmax [Take Conv]");
}

TEST(Partition, ASumThatWouldCrossTwiceStaysOnTheHost) {
  TestModel m;
  ValueId stream = linear(m, m.input("x", {64, 16}), 16);
  for (int block = 0; block < 2; ++block) stream = m.binary(Add, stream, linear(m, m.softmax(stream), 16));
  m.output(stream);
  EXPECT_EQ(sides_of(m), "[MatMul] Softmax [MatMul] Add Softmax [MatMul] Add");
}

TEST(Partition, WhatLeadsUpToALogarithmGoesToTheHost) {
  TestModel m;
  const ValueId sums = linear(m, m.input("x", {4, 8}), 8);
  m.output(apply(m, op::UnaryFunction::Log,
                 m.binary(Add, m.relu(m.binary(Add, sums, m.weights({8}))), m.constant({}, {1e-6F}))));
  m.output(apply(m, op::UnaryFunction::Log, apply(m, op::UnaryFunction::Softplus, sums)));
  EXPECT_EQ(sides_of(m), "[MatMul Add] Clip Add Log Softplus Log");
}

TEST(Partition, BothSidesOfAComparisonComeFromOneRounding) {
  TestModel m;
  const ValueId heat = m.relu(m.same_conv(m.input("x", {1, 4, 6, 6}), 4, 1));
  m.output(m.binary(Equal, heat, m.pool(heat, op::Reduction::Max, 3, 1, 1)));
  EXPECT_EQ(sides_of(m), "[Conv Clip] Window Equal");
}

TEST(Partition, ABoundIsComparedBeforeItIsRounded) {
  TestModel m;
  const ValueId clipped = m.add(op::Unary{op::UnaryFunction::Clip, 0, 0.3F}, {linear(m, m.input("x", {4, 8}), 8)});
  m.output(m.binary(Equal, clipped, m.constant({}, {0.3F})));
  EXPECT_EQ(sides_of(m), "[MatMul] Clip Equal");
}

TEST(Partition, KeepsInfinitiesAndTheirStandInsOffTheArray) {
  for (const float low :
       {-std::numeric_limits<float>::infinity(), std::numeric_limits<float>::lowest(), -1e9F, -1e4F}) {
    TestModel m;
    const ValueId mask = m.constant({2}, {0, low});
    m.output(m.softmax(m.binary(Add, m.add(op::MatMul{}, {m.input("x", {1, 3}), m.weights({3, 2})}), mask)));
    EXPECT_EQ(sides_of(m), "[MatMul] Add Softmax") << low;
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
  EXPECT_EQ(sides_of(m), "Softmax Clip");
}

TEST(Packing, AResNetStemTakesTwelvePassesAndKeepsItsCount) {
  TestModel m;
  m.output(m.same_conv(m.input("x", {1, 3, 32, 32}), 16, 7, 2));
  const TiledNetwork plain = m.check(stock_with(3));
  // On the usual narrow bus, a smaller input is worth a few more passes.
  EXPECT_EQ(array_vectors(m.check(extended_with(16), Tune::Systola, false).layers.at(0)), 3392);
  const Target target(extended_with(16), {.axi_width_bits = 128});
  const TiledNetwork packed = lower(partition(m.graph(), target, HostOps::Never).parts.back().graph, target);
  EXPECT_EQ(array_vectors(packed.layers.at(0)), 12 * 16 * 16);
  EXPECT_LE(packed.buffers[packed.inputs.at(0).buffer].vectors(), 2 * 32 * 32);
  EXPECT_EQ(packed.layers.at(0).outline.macs, plain.layers.at(0).outline.macs);
}

TEST(Packing, AStockArrayPacksInALayerOfItsOwn) {
  TestModel m;
  m.output(m.same_conv(m.input("x", {1, 1, 28, 28}), 32, 5));
  const TiledNetwork network = m.check(stock_with(16));
  EXPECT_TRUE(parts_of(m, HostOps::Anywhere, 16).parts.at(0).is_on_array);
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
