// The choice of scales: what it keeps of small constants, and how it stands up to inputs that the samples did not show.

#include <gmock/gmock.h>

#include <limits>

#include "arch/extended.h"
#include "compiler/verify/array_step.h"
#include "compiler/verify/compare_layers.h"
#include "compiler/verify/layer_emulator.h"
#include "tests/compiler/quantize/networks.h"
#include "tests/support/refusal.h"

namespace systola::test {
namespace {

using step::Combiner;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Activations of about 10^4 between weights of 300 and of 10^-4.
NetworkBuilder lopsided_network() {
  NetworkBuilder builder;
  const BufferId hidden = builder.dense(builder.input(32), 300, 100).then(relu()).store();
  builder.dense(hidden, 1e-4F, 0.1F).output();
  return builder;
}

std::vector<TensorComparison> compare_one_program(const TiledNetwork& network, const Quantized& quantized,
                                                  const Architecture& arch, const PortSamples& samples) {
  std::vector<NamedTensors> runs;
  for (const std::vector<Tensor>& sample : samples) runs.push_back({{network.inputs[0].port.name, sample[0]}});
  return compare_layers({Target(arch), {array_step(network, quantized, Target(arch))}}, runs);
}

TEST(SmallConstants, KeepTheirValueOnTheCoarseGrid) {
  for (const float constant : {0.01F, 1.0F / 49, 1.0F / 1024, 1.0F / 6}) {
    for (const Step& step :
         {Step(step::Slope{everywhere(constant)}), Step(step::Affine{everywhere(constant), everywhere(0)})}) {
      NetworkBuilder builder;
      builder.assign(builder.input(1)).then(step).output();
      const Tensor input{.shape = {1, kChannels}, .floats = std::vector(kChannels, -120.0F)};
      const Tensor output =
          LayerEmulator(quantized(builder.network(), stock()).network, Target(stock())).run({input})[0];
      EXPECT_NEAR(output.floats[0], -120 * constant, 120 * constant * 0.004 + 1.0 / 256) << constant;
    }
  }
}

TEST(SmallConstants, SoDoThoseThatVaryByPixel) {
  NetworkBuilder builder;
  const BufferId factors = builder.constant(16, 0.003F);
  builder.assign(builder.input(16)).combine(Combiner::Multiply, factors).output();
  for (const Architecture& arch : {stock(), extended()}) {
    EXPECT_LT(worst_error(builder.network(), quantized(builder.network(), arch), arch, builder.samples(1, -120, 120)),
              0.01);
  }
}

TEST(SmallConstants, AnAverageIsUnbiasedAndCannotOverflow) {
  for (const int pixels : {9, 49, 100}) {
    NetworkBuilder builder;
    builder.average(builder.input(pixels)).output();
    EXPECT_LT(
        worst_error(builder.network(), quantized(builder.network(), stock()), stock(), builder.samples(1, 126, 127)),
        0.004)
        << pixels;
  }
}

TEST(WithoutSamples, TinyWeightsBesideALargeBiasAreLostOnStockHardwareOnly) {
  NetworkBuilder builder;
  builder.dense(builder.input(8), 0.002F, 127).output();
  builder.layer().contraction.bias = everywhere(100);
  EXPECT_GT(quantized(builder.network(), stock()).weight_losses[0], 0.25);
  EXPECT_LT(quantized(builder.network(), extended()).weight_losses[0], 1e-4);
}

TEST(WithoutSamples, SmallWeightsGetTheGainThatNoInputCanOverflow) {
  NetworkBuilder builder;
  builder.dense(builder.input(8), 0.002F).output();
  const Quantized result = quantized(builder.network(), stock());
  EXPECT_LT(worst_error(builder.network(), result, stock(), builder.samples(4, -127, 127)), 0.02);
  EXPECT_THAT(result.network.outputs[0].port.scales, IsEmpty());
}

TEST(WithoutSamples, WeightsAndBiasesBeyondTheTypeStillCount) {
  NetworkBuilder builder;
  builder.dense(builder.input(8), 400).then(step::Affine{everywhere(1), everywhere(300)});
  builder.then(step::Affine{everywhere(0.1F), everywhere(0)}).output();
  PortSamples samples = builder.samples(2, -0.05F, 0.05F);
  for (std::vector<Tensor>& sample : samples) round_to_grid(sample[0].floats);
  for (const Architecture& arch : {stock(), extended()}) {
    EXPECT_LT(worst_error(builder.network(), quantized(builder.network(), arch), arch, samples), 0.01);
  }
}

TEST(WithoutSamples, HugeWeightsOnOneInputSpareTheOthers) {
  for (const Architecture& arch : {stock(), extended()}) {
    for (const float huge : {-2e3F, 1e4F, 1e6F}) {
      NetworkBuilder builder;
      builder.dense(builder.input(8), 0.3F, 0.5F).then(step::Slope{everywhere(0.5F)}).output();
      for (const std::vector<Product>& products : builder.layer().contraction.products) {
        std::fill_n(&builder.layer().contraction.tiles[products[0].tile * kLanes * kLanes], kLanes, huge);
      }
      const Quantized result = quantized(builder.network(), arch);
      for (const float first : {0.0F, 1.0F / 256}) {
        if (std::abs(first * huge) > 100) continue;
        PortSamples samples = builder.samples(1, -3, 3);
        for (size_t i = 0; i < samples[0][0].floats.size(); i += kChannels) samples[0][0].floats[i] = first;
        EXPECT_LT(worst_error(builder.network(), result, arch, samples), 0.01) << huge << " times " << first;
      }
    }
  }
}

TEST(WithoutSamples, BytesFitAndSoDoesWhatIsMadeOfThem) {
  NetworkBuilder builder;
  const BufferId x = builder.input(16);
  builder.assign(x).then(step::Affine{everywhere(-1), everywhere(0)}).output();
  builder.dense(builder.assign(x).then(step::Affine{everywhere(4.0F / 255), everywhere(-2)}).store(), 1).output();
  for (const Architecture& arch : {stock(), extended()}) {
    const Quantized result = quantize(builder.network(), Target(arch), {}, {{0, 255, true}});
    EXPECT_THAT(result.network.inputs[0].port.scales, testing::Each(2));
    EXPECT_LT(worst_error(builder.network(), result, arch, builder.samples(2, 0, 255)), 0.005);
  }
}

TEST(WithoutSamples, LooseBoundsMakeScalesFinerButNeverCoarser) {
  NetworkBuilder builder;
  builder.dense(builder.input(16), 1).output();
  const auto error_within = [&](double high) {
    const Quantized result = quantize(builder.network(), Target(extended()), {}, {{0, high}});
    return worst_error(builder.network(), result, extended(), builder.samples(2, 0, 1));
  };
  EXPECT_LT(error_within(1), 2e-4);
  EXPECT_LT(error_within(1e6), 0.01);
}

TEST(WithoutSamples, NoInputWrapsANarrowAccumulator) {
  Architecture narrow = extended();
  narrow.accumulator_bits = 32;
  NetworkBuilder builder;
  builder.average(builder.input(200)).output();
  EXPECT_LT(worst_error(builder.network(), quantized(builder.network(), narrow), narrow, builder.samples(1, 126, 127)),
            0.004);
}

TEST(WithoutSamples, RefusesWeightsThatAreNotNumbers) {
  NetworkBuilder builder;
  builder.dense(builder.input(8), 1).output();
  builder.layer().contraction.tiles[0] = std::numeric_limits<float>::quiet_NaN();
  EXPECT_REFUSAL(quantized(builder.network(), stock()), "layer \"layer0\" has a weight that is infinite or NaN");
}

class Calibration : public testing::TestWithParam<Architecture> {};

TEST_P(Calibration, RescuesLargeActivationsAndTinyWeightsWithRoomForTwiceTheInput) {
  NetworkBuilder builder = lopsided_network();
  const Quantized result = quantized(builder.network(), GetParam(), builder.samples(2, -20, 20));
  EXPECT_THAT(result.warnings, IsEmpty());
  EXPECT_LT(worst_error(builder.network(), result, Target(GetParam()), builder.samples(4, -20, 20)), 0.01);
  EXPECT_LT(worst_error(builder.network(), result, Target(GetParam()), builder.samples(4, -39, 39)), 0.01);
  EXPECT_GT(
      worst_error(builder.network(), quantized(builder.network(), GetParam()), GetParam(), builder.samples(1, -20, 20)),
      0.5);
}

TEST_P(Calibration, TwiceTheInputFitsWhereABiasCancelledMostOfIt) {
  NetworkBuilder builder;
  const BufferId x = builder.input(16);
  const BufferId centred = builder.assign(x).then(step::Affine{everywhere(1), everywhere(-20)}).store();
  builder.dense(builder.dense(centred, 1).then(relu()).store(), 1).output();
  const Quantized result = quantized(builder.network(), GetParam(), builder.samples(2, 19, 21));
  EXPECT_LT(worst_error(builder.network(), result, Target(GetParam()), builder.samples(2, 39, 40)), 0.01);
}

double largest_limit(const Quantized& quantized) {
  double limit = 0;
  for (const LaneValues& scale : quantized.scales) limit = std::max(limit, 128.0 * largest_of(scale, kChannels));
  return limit;
}

/// x + r * (x^2 - x) stays between 0 and 1 if it starts there, and explodes if it starts at 2.
TEST_P(Calibration, AnIteratedPolynomialKeepsItsRange) {
  for (const int iterations : {2, 4, 12}) {
    NetworkBuilder builder;
    BufferId x = builder.input(64);
    for (int i = 0; i < iterations; ++i) {
      builder.assign(x).combine(Combiner::Multiply, x).combine(Combiner::Add, x, everywhere(-1));
      builder.then(step::Affine{everywhere(i % 2 == 0 ? 0.9F : -0.7F), everywhere(0)}).combine(Combiner::Add, x);
      x = builder.store();
    }
    builder.assign(x).output();
    const Quantized result = quantized(builder.network(), GetParam(), builder.samples(1, 0, 1));
    const PortSamples others = builder.samples(2, 0, 1);
    EXPECT_LT(largest_limit(result), 300) << iterations;
    EXPECT_LE(worst_error(builder.network(), result, GetParam(), others),
              worst_error(builder.network(), quantized(builder.network(), GetParam()), GetParam(), others))
        << iterations;
  }
}

TEST_P(Calibration, FeaturesInDifferentUnitsEachGetTheirOwnRange) {
  const LaneValues deviations = {200, 0.001F, 1, 30, 0.02F, 1, 1, 1};
  NetworkBuilder builder;
  builder.assign(builder.input(16)).then(step::Affine{over(everywhere(1), deviations), everywhere(-3)});
  builder.dense(builder.store(), 1, 1).output();
  PortSamples samples = builder.samples(3, 1, 5);
  for (std::vector<Tensor>& sample : samples) {
    for (size_t i = 0; i < sample[0].floats.size(); ++i) sample[0].floats[i] *= deviations[i % kChannels];
  }
  const Quantized result = quantized(builder.network(), GetParam(), {samples[0]});
  EXPECT_LT(worst_error(builder.network(), result, GetParam(), samples), 0.005);
}

TEST_P(Calibration, DoubtDoesNotCompoundFromLayerToLayer) {
  for (const bool is_binary : {false, true}) {
    NetworkBuilder builder;
    BufferId x = builder.input(is_binary ? 32 : 1);
    for (int layer = 0; layer < 24; ++layer) {
      builder.dense(x, 0.8F, 1);
      for (float& weight : builder.layer().contraction.tiles) {
        if (is_binary && weight != 0) weight = std::copysign(0.45F, weight);
      }
      x = builder.then(step::Slope{everywhere(0.5F)}).store();
    }
    builder.assign(x).output();
    const PortSamples samples = builder.samples(1, -1, 1);
    const Quantized result = quantized(builder.network(), GetParam(), samples);
    EXPECT_LT(largest_limit(result), 1000) << is_binary;
    EXPECT_LT(worst_error(builder.network(), result, GetParam(), samples), 0.02) << is_binary;
  }
}

TEST_P(Calibration, WholeNumbersGoInExactly) {
  NetworkBuilder builder;
  builder.dense(builder.input(32), 1).output();
  PortSamples samples = builder.samples(1, 0, 1000);
  for (float& value : samples[0][0].floats) value = std::round(value);
  EXPECT_EQ(
      compare_one_program(builder.network(), quantized(builder.network(), GetParam(), samples), GetParam(), samples)[0]
          .error,
      0);
}

TEST_P(Calibration, ACopyThroughManyTapsKeepsItsRange) {
  NetworkBuilder builder;
  builder.average(builder.input(100));
  TiledLayer& layer = builder.layer();
  layer.outline.pixels = 100;
  layer.outline.taps.clear();
  layer.contraction.tiles = times(layer.contraction.tiles, 100);
  for (std::vector<Product>& products : layer.contraction.products) products.clear();
  for (int pixel = 0; pixel < 100; ++pixel) {
    layer.outline.taps.push_back({0, {{.out = pixel, .in = 99 - pixel, .count = 1}}});
    for (int block = 0; block < kBlocks; ++block) layer.contraction.products[block].push_back({{pixel, block}, 0});
  }
  const BufferId reversed = builder.store();
  builder.assign(reversed).output();
  const Quantized result = quantized(builder.network(), GetParam(), builder.samples(1, -100, 100));
  EXPECT_NEAR(result.scales[reversed][0] / result.scales[0][0], 1, 0.02);
}

TEST_P(Calibration, OneValueForEachChannelIsEnough) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    NetworkBuilder builder(seed);
    const BufferId first = builder.dense(builder.input(1), 40, 10).then(relu()).store();
    const BufferId second = builder.dense(first, 1, 10).then(relu()).store();
    builder.dense(second, 0.01F, 3).output();
    const Quantized result = quantized(builder.network(), GetParam(), builder.samples(1, -3, 3));
    for (const TensorComparison& row :
         compare_one_program(builder.network(), result, GetParam(), builder.samples(20, -1.5F, 1.5F))) {
      EXPECT_EQ(row.saturated, 0) << "seed " << seed << ", " << row.layer;
    }
  }
}

TEST_P(Calibration, AChannelThatWasDeadMayWakeUp) {
  NetworkBuilder builder;
  const BufferId active = builder.assign(builder.input(16)).then(relu()).store();
  builder.dense(builder.average(active).store(), 1).output();
  PortSamples quiet = builder.samples(1, 0, 8);
  for (size_t i = 0; i < quiet[0][0].floats.size(); i += kChannels) quiet[0][0].floats[i] = 0;
  const Quantized result = quantized(builder.network(), GetParam(), quiet);
  EXPECT_LT(worst_error(builder.network(), result, Target(GetParam()), builder.samples(4, 0, 8)), 0.01);
}

TEST_P(Calibration, SamplesOfZerosGiveUsableScales) {
  NetworkBuilder builder;
  builder.dense(builder.dense(builder.input(4), 1).then(relu()).store(), 1, 1).output();
  const PortSamples zeros = builder.samples(1, 0, 0);
  EXPECT_LT(worst_error(builder.network(), quantized(builder.network(), GetParam(), zeros), GetParam(), zeros), 0.01);
}

TEST_P(Calibration, RefusesSamplesThatLeadToInfinity) {
  NetworkBuilder builder = lopsided_network();
  EXPECT_REFUSAL(quantized(builder.network(), GetParam(), builder.samples(1, 1e37F, 2e37F)), "an infinity or a NaN");
}

INSTANTIATE_TEST_SUITE_P(Quantize, Calibration, testing::Values(stock(), extended()),
                         [](const testing::TestParamInfo<Architecture>& info) {
                           return info.param.is_extended() ? "Extended" : "Stock";
                         });

/// Channel 4 shares the first lane with channel 0.
TEST(ExtendedCalibration, AQuietChannelThatMattersGetsATableOfItsOwn) {
  const auto tables_for = [](size_t quiet) {
    LaneValues gain = everywhere(40);
    gain[quiet] = 0.1F;
    NetworkBuilder builder;
    builder.assign(builder.input(256)).then(step::Affine{gain, everywhere(0)});
    const BufferId curved = builder.then(step::Curve{{op::UnaryFunction::Silu}}).store();
    builder.assign(curved, over(everywhere(1), gain)).output();
    const Quantized result = quantized(builder.network(), extended(), builder.samples(4, -2, 2));
    EXPECT_LT(worst_error(builder.network(), result, extended(), builder.samples(1, -2, 2)), 0.002) << quiet;
    const auto& store = std::get<action::Store>(result.network.layers[0].actions.back());
    return store.drain.value().table.size() / kTableParameterRows / kLanes;
  };
  EXPECT_EQ(tables_for(1), 1);
  EXPECT_EQ(tables_for(4), kBlocks);
}

TEST(ExtendedCalibration, AnOutlierChannelDoesNotSetTheRangeOfTheRest) {
  NetworkBuilder builder;
  builder.dense(builder.input(1000), 1).output();
  PortSamples samples = builder.samples(1, -1, 1);
  for (size_t i = 0; i < samples[0][0].floats.size(); i += kChannels) samples[0][0].floats[i] *= 1000;
  const LaneValues scale = quantized(builder.network(), extended(), samples).scales[0];
  EXPECT_GT(scale[0], 100 * scale[1]);
}

TEST(StockPorts, KeepAScaleOfOneWhereTheyCan) {
  NetworkBuilder builder = lopsided_network();
  const Quantized result = quantized(builder.network(), stock(), builder.samples(1, -60, 60));
  EXPECT_THAT(result.network.inputs[0].port.scales, IsEmpty());
  EXPECT_THAT(result.network.outputs[0].port.scales, IsEmpty());
  EXPECT_THAT(result.warnings, IsEmpty());
}

TEST(StockPorts, AreScaledWithAWarningWhenTheyOverflowOrVanish) {
  NetworkBuilder builder;
  builder.dense(builder.input(16), 1e-4F).output();
  const PortSamples samples = builder.samples(1, 0, 255);
  const Quantized result = quantized(builder.network(), stock(), samples);
  EXPECT_THAT(result.warnings, ElementsAre(testing::ContainsRegex("input \"t0\" reaches .* overflow FP16BP8"),
                                           testing::ContainsRegex("output \"t1\" would lose .* to rounding alone")));
  EXPECT_EQ(result.network.inputs[0].port.scales.size(), kChannels);
  EXPECT_LT(worst_error(builder.network(), result, stock(), samples), 0.005);
}

TEST(StockPorts, AnInputIsScaledWhenTheNetworkMagnifiesItsRounding) {
  NetworkBuilder builder;
  builder.assign(builder.input(16)).then(step::Affine{everywhere(50), everywhere(-50)}).output();
  const PortSamples samples = builder.samples(1, 0.95F, 1.05F);
  const Quantized result = quantized(builder.network(), stock(), samples);
  EXPECT_THAT(result.warnings, ElementsAre(testing::ContainsRegex("input \"t0\" would lose .* to rounding alone")));
  EXPECT_LT(worst_error(builder.network(), result, stock(), samples), 0.01);
}

TEST(StockCalibration, ShrinksOnlyWhereThatPays) {
  NetworkBuilder builder;
  builder.dense(builder.dense(builder.input(16), 1).then(relu()).store(), 1).output();
  const PortSamples samples = builder.samples(1, -1, 1);
  const auto first_layer = [&](DataType type) {
    return print_layer(quantized(builder.network(), stock(type), samples).network.layers[0], Target(stock(type)));
  };
  EXPECT_THAT(first_layer(DataType::Fp16Bp8), HasSubstr("mul"));
  EXPECT_THAT(first_layer(DataType::Fp32Bp16), testing::Not(HasSubstr("mul")));
}

}  // namespace
}  // namespace systola::test
