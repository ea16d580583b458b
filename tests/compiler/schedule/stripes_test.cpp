// Chains of layers that run in stripes, with rings in place of the tensors between them.

#include <gtest/gtest.h>

#include <random>

#include "arch/bus.h"
#include "compiler/build.h"
#include "compiler/schedule/schedule.h"
#include "compiler/schedule/stripes.h"
#include "compiler/verify/layer_emulator.h"
#include "runtime/session.h"
#include "sim/emulator.h"
#include "tests/compiler/lower/test_model.h"

namespace systola {
namespace {

struct Outcome {
  std::vector<Tensor> outputs;
  std::vector<Tensor> unchained;  ///< from the same layers, run one after another
  Metadata metadata;
  std::vector<Chain> chains;
};

/// The bus is so narrow that every transfer counts.
Outcome run(TestModel& m, const std::vector<Tensor>& inputs, const Architecture& arch, ScheduleOptions schedule) {
  CompileOptions options;
  options.schedule = schedule;
  options.schedule.bus.axi_width_bits = 32;
  Outcome outcome;
  CompileObserver observer;
  observer.scheduled = [&](const Schedule& scheduled, const MachineNetwork& network) {
    outcome.chains = scheduled.chains;
    const Target target(arch, options.schedule.bus, schedule.tune);
    outcome.unchained = LayerEmulator(network, target, schedule.strategy).run(inputs, {});
  };
  const Artifacts artifacts = build(m.graph(), arch, options, {}, observer).compilation.artifacts;
  outcome.metadata = artifacts.metadata.value();
  Emulator emulator;
  outcome.outputs = Session(artifacts, emulator).run(inputs);
  return outcome;
}

Architecture small_memory(Architecture arch) {
  arch.local_depth = 2048;
  return arch;
}

TEST(Stripes, AReachFollowsTheKernel) {
  // Each of four pixels reads two neighbours, three further on each time, and the last also reads pixel 5.
  const LayerOutline outline{.pixels = 4,
                             .taps = {{7, {{0, 0, 4, 1, 3}, {0, 1, 4, 1, 3}, {3, 5, 1}}}, {8, {{0, 50, 4}}}}};
  const LinkReach reach(outline, 7);
  EXPECT_EQ(reach.end_for(1), 2);
  EXPECT_EQ(reach.end_for(4), 11);
  EXPECT_EQ(reach.widest(1), 6);
  EXPECT_EQ(reach.widest(2), 6);
  EXPECT_EQ(reach.widest(3), 8);
}

TEST(Stripes, AnExpandedTensorStaysOutOfDram) {
  TestModel m;
  const ValueId x = m.input("x", {1, 8, 41, 19});
  const ValueId wide = m.relu(m.same_conv(m.relu(m.same_conv(x, 32, 1)), 32, 3, 1, 32));
  m.output(m.binary(op::BinaryFunction::Add, x, m.same_conv(wide, 8, 1)), "y");
  const std::vector<Tensor> inputs = m.random_inputs();
  const Outcome isolated = run(m, inputs, small_memory(extended_with(8)), {.strategy = Strategy::LocalIsolated});
  const Outcome striped = run(m, inputs, small_memory(extended_with(8)), {});
  EXPECT_TRUE(isolated.chains.empty());
  ASSERT_EQ(striped.chains.size(), 1);
  EXPECT_EQ(striped.chains[0].links.size(), 2);
  EXPECT_EQ(striped.outputs, striped.unchained);
  EXPECT_EQ(striped.metadata.dram0_vectors, 2 * 41 * 19);
  EXPECT_LT(striped.metadata.estimated_cycles, isolated.metadata.estimated_cycles * 2 / 3);
  for (const LayerInfo& layer : striped.metadata.layers) EXPECT_GT(layer.estimated_cycles, 2 * 41 * 19) << layer.name;
}

TEST(Stripes, ALayerThatIsBoundByTheArrayRunsAlone) {
  TestModel m;
  m.output(m.same_conv(m.same_conv(m.input("x", {1, 16, 80, 16}), 16, 5), 16, 5), "y");
  EXPECT_TRUE(run(m, m.random_inputs(), small_memory(extended_with(8)), {}).chains.empty());
}

TEST(Stripes, ChangeNoBit) {
  int links = 0;
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto up_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
    TestModel m(seed);
    ValueId x = m.same_conv(m.input("x", {up_to(2), 8, 60 + up_to(20), 8 + up_to(9)}), 16 + up_to(16), 1);
    for (int layer = 0; layer < 3; ++layer) {
      const int64_t channels = m.shape(x)[1];
      switch (up_to(5)) {
        case 1: x = m.pool(x, op::Reduction::Max, 2, 1); break;
        case 2: x = m.same_conv(m.slice(x, 2, 3, m.shape(x)[2] - 9), channels, 1, up_to(2)); break;
        case 3: x = m.binary(op::BinaryFunction::Add, x, m.same_conv(m.relu(x), channels, 1)); break;
        default:
          x = m.relu(m.conv({.groups = channels, .dilations = {up_to(3), 1}, .pads_before = {up_to(3), 0}},
                            {x, m.weights({channels, 1, 2, 1})}));
      }
    }
    m.output(m.same_conv(x, 8, 1), "y");
    const Architecture arch = small_memory(seed % 2 == 0 ? extended_with(8) : stock_with(8));
    const Tune tune = seed % 4 == 1 ? Tune::Tensil : Tune::Systola;
    const std::vector<Tensor> inputs = m.random_inputs();
    const Outcome striped = run(m, inputs, arch, {.tune = tune});
    EXPECT_EQ(striped.outputs, striped.unchained);
    for (const Chain& chain : striped.chains) links += static_cast<int>(chain.links.size());
  }
  EXPECT_GE(links, 8);
}

}  // namespace
}  // namespace systola
