// Several pixels in a vector: the banded convolutions, the choice of packings, and the answers.

#include <gtest/gtest.h>

#include <limits>
#include <random>

#include "arch/architecture_file.h"
#include "compiler/compile.h"
#include "compiler/partition/pixels/band.h"
#include "compiler/partition/pixels/choices.h"
#include "compiler/partition/pixels/rewrite.h"
#include "graph/interpreter.h"
#include "tests/compiler/lower/test_model.h"

namespace systola {
namespace {

using enum op::BinaryFunction;

/// Packs every tensor after the input as `phases_of` says, whatever that costs, and expects the same answers.
template <typename Phasing>
void expect_same_when_packed(TestModel& m, int axis, Phasing phases_of) {
  Graph graph = m.graph();
  Stages stages(graph.values.size());
  for (const Node& node : graph.nodes) stages[node.result] = 1;
  const Roles roles = find_roles(graph, stages, axis);
  std::vector<int64_t> phases;
  for (const Slot& slot : roles.slots) phases.push_back(phases_of(slot.value));
  rewrite_packed(graph, stages, roles, phases);
  remove_unused(graph);
  verify_graph(graph);

  const std::vector<Tensor> inputs = m.random_inputs();
  const std::vector<Tensor> expected = interpret(m.graph(), inputs);
  const std::vector<Tensor> found = interpret(graph, inputs);
  for (size_t i = 0; i < expected.size(); ++i) {
    ASSERT_EQ(graph.name(graph.outputs[i]), m.graph().name(m.graph().outputs[i]));
    ASSERT_EQ(found[i].shape, expected[i].shape);
    for (int64_t j = 0; j < expected[i].size(); ++j) {
      ASSERT_NEAR(found[i].floats[j], expected[i].floats[j], 1e-3) << print_graph(m.graph()) << print_graph(graph);
    }
  }
}

std::vector<int64_t> vectors_of(const TiledNetwork& network) {
  std::vector<int64_t> vectors;
  for (const TiledLayer& layer : network.layers) vectors.push_back(array_vectors(layer));
  return vectors;
}

int64_t macs_of(const TiledNetwork& network) {
  int64_t macs = 0;
  for (const TiledLayer& layer : network.layers) macs += layer.outline.macs;
  return macs;
}

TEST(Pixels, ABandedConvolutionIsTheSameMap) {
  int banded = 0;
  for (unsigned seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto up_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
    const int64_t rank = 2 + up_to(3);
    const Phases phases{static_cast<int>(1 + up_to(rank - 2)), up_to(4), up_to(4)};
    op::Conv conv{.transposed = up_to(3) == 1, .groups = up_to(3)};
    Shape input{up_to(2), conv.groups * up_to(2)};
    Shape output{input[0], conv.groups * up_to(2)};
    Shape kernel =
        conv.transposed ? Shape{input[1], output[1] / conv.groups} : Shape{output[1], input[1] / conv.groups};
    for (int axis = 2; axis < rank; ++axis) {
      input.push_back(up_to(3) * (axis == phases.axis ? phases.in : 1));
      output.push_back(up_to(3) * (axis == phases.axis ? phases.out : 1));
      kernel.push_back(up_to(4));
      conv.strides.push_back(up_to(2) == 1 ? 1 : up_to(3));
      conv.dilations.push_back(up_to(3));
      conv.pads_before.push_back(up_to(5) - 2);
    }
    TestModel m(seed);
    const ValueId x = m.input("x", input);
    m.output(m.add(conv, {x, m.weights(kernel), m.weights({output[1]})}, {.shape = output}), "y");
    if (!band_conv(conv_shapes(m.graph(), m.graph().nodes.at(0)), phases)) continue;
    ++banded;
    expect_same_when_packed(m, phases.axis, [&](ValueId id) { return id == x ? phases.in : phases.out; });
  }
  EXPECT_GT(banded, 300);
}

TEST(Pixels, OtherOperationsFollow) {
  for (const int axis : {2, 3}) {
    for (const int64_t phases : {2, 3}) {
      TestModel m;
      const ValueId x = m.input("x", {2, 3, 6, 6});
      const ValueId a = m.normalize(m.relu(m.same_conv(x, 4, 3)));
      const ValueId gate = m.same_conv(m.pool(a, op::Reduction::Sum, 6, 6), 4, 1);
      ValueId b = m.binary(Mul, gate, m.binary(Sub, m.weights({6, 6}), a));
      b = m.binary(Add, m.binary(Max, b, m.weights({2, 4, 6, 1})), m.weights({6}));
      const ValueId shuffled = m.add(op::Take{1, {3, -1, 0, 1}, 0.5F}, {b});
      const ValueId joined = m.add(op::Concat{1}, {m.slice(shuffled, 1, 1, 3), x, a});
      m.output(m.add(op::Take{axis, {0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5}}, {joined}), "doubled");
      m.output(m.add(op::Window{op::Reduction::Max, {{5 - axis, {{{0}, {1}}, {{2}, {5}}}}}}, {joined}), "pooled");
      m.output(m.add(op::Concat{5 - axis}, {a, m.slice(b, 5 - axis, 1, 2, 2)}), "wider");
      expect_same_when_packed(m, axis, [&](ValueId id) { return m.shape(id)[axis] == 1 ? 1 : phases; });
    }
  }
}

TEST(Pixels, ChoicesFindTheCheapestOfAll) {
  std::mt19937 random(1);
  const auto costs = [&](size_t count) {
    std::vector<double> drawn(count);
    for (double& cost : drawn) cost = static_cast<double>(random() % 100);
    if (random() % 3 == 0) drawn.back() = std::numeric_limits<double>::infinity();
    return drawn;
  };
  for (int round = 0; round < 20; ++round) {
    const std::vector<std::pair<int, int>> pairs{{0, 1}, {2, 1}, {0, 3}, {2, 3}, {3, 3}, {1, 4}};
    std::vector<std::vector<double>> tables;
    Choices choices;
    for (int choice = 0; choice < 5; ++choice) choices.add_choice(tables.emplace_back(costs(3)));
    for (const auto& [first, second] : pairs) choices.add_pair(first, second, tables.emplace_back(costs(9)));
    const auto total = [&](const std::vector<int>& options) {
      double sum = 0;
      for (size_t i = 0; i < 5; ++i) sum += tables[i][options[i]];
      for (size_t i = 0; i < pairs.size(); ++i)
        sum += tables[5 + i][3 * options[pairs[i].first] + options[pairs[i].second]];
      return sum;
    };
    double least = total({0, 0, 0, 0, 0});
    for (int i = 0; i < 243; ++i) least = std::min(least, total({i % 3, i / 3 % 3, i / 9 % 3, i / 27 % 3, i / 81}));
    const Choices::Solution solution = choices.solve();
    EXPECT_EQ(total(solution.options), least);
    EXPECT_EQ(solution.saving, total({0, 0, 0, 0, 0}) - least);
  }
}

/// Eight channels to four and back, with three kernels of 3 by 3 between.
void add_bottleneck(TestModel& m, int64_t height, int64_t width) {
  ValueId x = m.relu(m.same_conv(m.input("x", {1, 8, height, width}), 4, 1));
  for (int layer = 0; layer < 3; ++layer) x = m.relu(m.same_conv(x, 4, 3));
  m.output(m.same_conv(x, 8, 1), "y");
}

TEST(Pixels, NarrowLayersTakeHalfTheVectorsAndKeepTheirCount) {
  TestModel m;
  add_bottleneck(m, 32, 31);
  const TiledNetwork network = m.check(stock_with(8));
  // Each kernel of 3 by 3 has three taps along each axis still, less the padding.
  const int64_t banded = (3 * 16 - 2) * (3 * 31 - 2);
  EXPECT_EQ(vectors_of(network), (std::vector<int64_t>{32 * 31, banded, banded, banded, 32 * 31}));
  EXPECT_EQ(macs_of(network), 2 * 32 * 31 * 8 * 4 + 3 * (3 * 32 - 2) * (3 * 31 - 2) * 4 * 4);
  for (const BoundPort& bound : {network.inputs.at(0), network.outputs.at(0)}) {
    EXPECT_EQ(bound.port.shape, (Shape{1, 8, 32, 31}));
    EXPECT_EQ(bound.port.channel_axis, 1);
  }
}

TEST(Pixels, TheAxisIsOneThatThePhasesDivide) {
  TestModel m;
  add_bottleneck(m, 31, 32);
  EXPECT_EQ(vectors_of(m.check(stock_with(8))).at(2), (3 * 31 - 2) * (3 * 16 - 2));
  TestModel odd;
  add_bottleneck(odd, 31, 31);
  EXPECT_EQ(odd.check(stock_with(8)).layers.back().outline.pixels, 31 * 31);
  EXPECT_FALSE(partition(odd.graph(), Target(stock_with(8)), HostOps::Never).has_packed_pixels);
}

TEST(Pixels, ChannelsThatFillBlocksBadlyShareThem) {
  TestModel m;
  ValueId x = m.input("x", {1, 24, 32, 32});
  for (const int64_t channels : {12, 12, 12, 24}) x = m.relu(m.same_conv(x, channels, 1));
  m.output(x);
  // Two pixels of 12 channels fill three blocks, and seven of their nine tiles hold weights.
  EXPECT_EQ(vectors_of(m.check(extended_with(8))).at(1), 7 * 16 * 32);
}

TEST(Pixels, SqueezeAndExciteUnpacksOnlyTheMeans) {
  TestModel m;
  const ValueId x = m.relu(m.same_conv(m.same_conv(m.input("x", {1, 8, 32, 32}), 4, 1), 4, 3));
  const ValueId gate = m.same_conv(m.pool(x, op::Reduction::Sum, 32, 32), 4, 1);
  m.output(m.same_conv(m.same_conv(m.binary(Mul, x, gate), 4, 3), 8, 1));
  const TiledNetwork network = m.check(extended_with(8));
  for (const TiledBuffer& buffer : network.buffers) {
    EXPECT_LE(buffer.pixels, buffer.kind == BufferKind::Temporary ? 16 * 32 : 32 * 32) << buffer.name;
  }
}

TEST(Pixels, TheHostFoldsTheTapsOfAllPhases) {
  TestModel m;
  m.output(m.same_conv(m.relu(m.same_conv(m.input("x", {1, 1, 64, 64}), 8, 3, 2)), 16, 3, 2));
  // Two pixels of the first result read five rows of three, which fill one block.
  const TiledNetwork network = m.check(extended_with(16));
  EXPECT_EQ(network.inputs.at(0).port.shape.at(1), 15);
  EXPECT_EQ(vectors_of(network).at(0), 16 * 32);
}

TEST(Pixels, ADepthwiseLayerStaysOnTheWindowEngine) {
  TestModel m;
  m.output(m.same_conv(m.same_conv(m.same_conv(m.input("x", {1, 32, 16, 16}), 48, 1), 48, 3, 1, 48), 32, 1));
  EXPECT_FALSE(partition(m.graph(), Target(read_architecture("ultra96v2_int8")), HostOps::Never).has_packed_pixels);
}

TEST(Pixels, GiveWayWhereTheWeightsWouldNotFit) {
  TestModel m;
  add_bottleneck(m, 32, 8);
  Architecture arch = stock_with(8);
  const Metadata packed = compile(m.graph(), arch, {}).artifacts.metadata.value();
  arch.dram1_depth = packed.dram1_vectors - 1;
  const Metadata plain = compile(m.graph(), arch, {}).artifacts.metadata.value();
  EXPECT_LT(packed.estimated_cycles, plain.estimated_cycles * 3 / 4);
  EXPECT_EQ(packed.macs, plain.macs);
}

}  // namespace
}  // namespace systola
