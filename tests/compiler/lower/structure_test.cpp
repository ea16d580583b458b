#include <gtest/gtest.h>

#include "compiler/ir/layer_structure.h"
#include "support/error.h"
#include "tests/compiler/lower/test_model.h"

namespace systola {
namespace {

using enum op::BinaryFunction;
using Texts = std::vector<std::string>;

Texts structures_of(const TiledLayer& layer) {
  Texts texts;
  for (const Structure& structure : layer.outline.structures) texts.push_back(print_structure(structure));
  return texts;
}

TEST(Structure, ADepthwiseLayerGivesBackItsWeightsWithWhatWasFoldedIn) {
  TestModel m;
  const ValueId weights = m.weights({5, 1, 2, 3});
  const ValueId factors = m.weights({5, 1, 1});
  const ValueId y = m.conv({.groups = 5, .strides = {2, 1}, .dilations = {1, 2}, .pads_before = {1, 0}},
                           {m.input("x", {2, 5, 7, 9}), weights});
  const TiledNetwork network = m.check(m.relu(m.binary(Mul, y, factors)), 4);
  ASSERT_EQ(network.layers.size(), 1);
  const TiledLayer& layer = network.layers[0];
  EXPECT_EQ(structures_of(layer), Texts{"depthwise, 5 groups of 1 to 1, over 2 by 7->4 (kernel 2, stride 2, pad 1) by "
                                        "9->5 (kernel 3, dilation 2)"});
  const auto compact = compact_weights(layer, 0, 4);
  ASSERT_EQ(compact.size(), 5);
  for (int channel = 0; channel < 5; ++channel) {
    ASSERT_EQ(compact[channel].size(), 6);
    for (const Weight& weight : compact[channel]) {
      const float original = m.graph().constant(weights)->floats[channel * 6 + layer.outline.taps[weight.tap].position];
      EXPECT_EQ(weight.channel, channel);
      EXPECT_EQ(weight.value, original * m.graph().constant(factors)->floats[channel]);
    }
  }
}

TEST(Structure, ASumOfContractionsKeepsEach) {
  TestModel m;
  const ValueId x = m.input("x", {1, 6, 8});
  const ValueId grouped = m.same_conv(x, 6, 1, 1, 2);
  const TiledNetwork network = m.check(m.binary(Add, grouped, m.pool(x, op::Reduction::Sum, 3, 1, 1)), 4);
  ASSERT_EQ(network.layers.size(), 1);
  EXPECT_EQ(structures_of(network.layers[0]), (Texts{"sum pooling, 6 groups of 1 to 1, over 1 by 8 (kernel 3, pad 1)",
                                                     "grouped, 2 groups of 3 to 3, over 1 by 8"}));
  EXPECT_EQ(compact_weights(network.layers[0], 1, 4).at(4).size(), 3);
}

TEST(Structure, APoolingKeepsItsWindowIfThatSlidesEvenly) {
  TestModel m;
  const TiledNetwork even = m.check(m.relu(m.pool(m.input("x", {1, 5, 9}), op::Reduction::Max, 3, 2, 1)), 4);
  EXPECT_EQ(structures_of(even.layers.at(0)),
            Texts{"max pooling, 5 groups of 1 to 1, over 1 by 9->5 (kernel 3, stride 2, pad 1)"});

  TestModel other;
  const op::Window uneven{op::Reduction::Min, {{2, {{{0}, {1}}, {{2}, {3}}, {{3}, {4}}}}}};
  EXPECT_EQ(structures_of(other.check(other.add(uneven, {other.input("x", {1, 5, 5})}), 4).layers.at(0)),
            Texts{"min pooling, 5 groups of 1 to 1"});
}

TEST(Structure, AGatheredInputSaysWhichChannelEachWeightReads) {
  TestModel m;
  const TiledNetwork network = m.check(m.same_conv(m.slice(m.input("x", {1, 8, 6}), 1, 5, 3), 3, 3, 1, 3), 4);
  EXPECT_EQ(structures_of(network.layers.at(0)),
            Texts{"depthwise, 3 groups of 1 to 1, over 1 by 6 (kernel 3, pad 1), gathered"});
  EXPECT_EQ(compact_weights(network.layers[0], 0, 4).at(1).at(0).channel, 6);
}

TEST(Structure, TheVerifierFindsOneThatIsUntrue) {
  TestModel m;
  const TiledNetwork good = m.check(m.same_conv(m.input("x", {1, 6, 8}), 6, 3, 1, 6), 4);
  const std::vector<void (*)(TiledLayer&)> faults{
      [](TiledLayer& layer) { layer.contraction.tiles[1] = 1; },
      [](TiledLayer& layer) { layer.outline.taps[0].structure = 1; },
      [](TiledLayer& layer) { layer.outline.taps[0].position = 3; },
      [](TiledLayer& layer) { layer.outline.structures[0].kind = StructureKind::Grouped; },
      [](TiledLayer& layer) { layer.outline.structures[0].groups = 5; },
      [](TiledLayer& layer) { layer.outline.structures[0].axes[1].in_size = 9; },
      [](TiledLayer& layer) { layer.outline.structures[0].axes[1].kernel = 5; },
  };
  for (const auto fault : faults) {
    TiledNetwork broken = good;
    fault(broken.layers.at(0));
    EXPECT_THROW(verify_tiled(broken), InternalError);
  }
}

}  // namespace
}  // namespace systola
