// The machine's layers that quantizing makes: what they cost in passes, and the rules that they must keep.

#include <gmock/gmock.h>

#include "tests/compiler/quantize/networks.h"
#include "tests/support/refusal.h"

namespace systola::test {
namespace {

using step::Combiner;
using testing::HasSubstr;

TEST(Passes, ReluTakesOneAndAResidualNone) {
  NetworkBuilder builder;
  const BufferId x = builder.input(8);
  builder.dense(x, 1, 1).combine(Combiner::Add, x).then(relu()).output();
  round_to_grid(builder.layer().contraction.tiles);
  round_to_grid(builder.layer().contraction.bias);
  const std::string text = print_layer(quantized(builder.network(), stock()).network.layers[0], Target(stock()));
  EXPECT_THAT(text, testing::EndsWith("\n  acc[0] += %0\n  r1 = 0\n  simd acc[0] <- max(acc[0], r1)\n  %1 = acc[0]\n"));
}

TEST(Passes, AMaximumTakesOneForEachOperandAndFitsFewAccumulators) {
  NetworkBuilder builder;
  builder.assign(builder.input(8));
  for (int operand = 1; operand < 9; ++operand) builder.combine(Combiner::Max, builder.input(8));
  builder.output();
  EXPECT_EQ(count_passes(quantized(builder.network(), stock())), 9);

  Architecture tiny = stock();
  tiny.accumulator_depth = 3;
  const Quantized result = quantized(builder.network(), tiny);
  EXPECT_LT(worst_error(builder.network(), result, tiny, builder.samples(1, -4, 4)), 0.001);
  tiny.accumulator_depth = 2;
  EXPECT_REFUSAL(quantized(builder.network(), tiny), "accumulator_depth of at least 3");
}

TEST(Passes, ACurveFitsThreeAccumulators) {
  NetworkBuilder builder;
  builder.assign(builder.input(64)).then(step::Curve{{op::UnaryFunction::Silu}}).output();
  Architecture tiny = stock();
  tiny.accumulator_depth = 3;
  EXPECT_LT(worst_error(builder.network(), quantized(builder.network(), tiny), tiny, builder.samples(1, -8, 8)), 0.005);
}

TEST(Passes, AGateTakesOne) {
  NetworkBuilder builder;
  const BufferId gate = builder.input(1);
  builder.assign(builder.input(8)).combine(Combiner::Multiply, gate).output();
  EXPECT_EQ(count_passes(quantized(builder.network(), stock())), 1);
}

TEST(Passes, ExtendedHardwareRunsCommonLayersWholeAndWithoutSimd) {
  NetworkBuilder builder;
  const BufferId x = builder.input(8);
  const BufferId sum = builder.dense(x, 1, 1).combine(Combiner::Add, x).store();
  const BufferId normal =
      builder.then(step::Affine{builder.uniform(-1, 1), builder.uniform(-1, 1)}).then(relu()).store();
  const BufferId leaky = builder.dense(normal, 1, 1).then(step::Slope{everywhere(0.1F)}).store();
  const BufferId smooth = builder.dense(leaky, 1, 1).then(step::Curve{{op::UnaryFunction::Silu}}).store();
  builder.assign(smooth).combine(Combiner::Max, sum).then(relu()).output();
  const Quantized result = quantized(builder.network(), extended());
  EXPECT_EQ(count_passes(result), 0);
  EXPECT_EQ(result.network.layers.size(), builder.network().layers.size());
}

TEST(VerifyMachine, ShowsTheLayerThatBreaksARule) {
  NetworkBuilder builder;
  builder.dense(builder.input(4), 1).then(relu()).output();
  const MachineNetwork sound = quantized(builder.network(), stock()).network;
  const auto fault_after = [&](auto change) -> std::string {
    MachineNetwork network = sound;
    change(network.layers[0]);
    try {
      verify_machine(network, Target(stock()));
    } catch (const InternalError& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_THAT(fault_after([](MachineLayer& layer) { layer.actions.erase(layer.actions.begin()); }),
              HasSubstr("a register is read before it is set:\nlayer layer0"));
  EXPECT_THAT(fault_after([](MachineLayer& layer) { layer.contraction.tiles[0] = 32768; }), HasSubstr("does not fit"));
  EXPECT_THAT(fault_after([](MachineLayer& layer) { layer.actions.push_back(layer.actions.back()); }),
              HasSubstr("stored twice"));
  EXPECT_THAT(fault_after([](MachineLayer& layer) { layer.contraction = {}; }), HasSubstr("read before it is written"));
}

}  // namespace
}  // namespace systola::test
