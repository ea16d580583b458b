// Every kind of step, on every kind of hardware, with and without samples.

#include <gtest/gtest.h>

#include <cstdlib>

#include "compiler/emit/emit.h"
#include "compiler/verify/layer_emulator.h"
#include "runtime/session.h"
#include "sim/emulator.h"
#include "tests/compiler/quantize/networks.h"

namespace systola::test {
namespace {

using step::Combiner;
using enum op::UnaryFunction;

const std::vector<op::Unary>& curves() {
  static const std::vector<op::Unary> all = {{HardSwish}, {Sigmoid},  {Tanh},     {Silu},      {Mish},
                                             {Gelu},      {GeluTanh}, {Softplus}, {Elu, 1, 1}, {Elu, 1.673F, 1.051F}};
  return all;
}

struct Hardware {
  std::string name;
  Architecture arch;
  bool calibrates = false;
  double tolerance = 0;  ///< for one layer, as a part of its largest value

  friend std::ostream& operator<<(std::ostream& out, const Hardware& target) { return out << target.name; }
};

class Steps : public testing::TestWithParam<Hardware> {
 protected:
  static void expect_close(NetworkBuilder& builder, float spread, double slack = 1) {
    const Hardware& target = GetParam();
    const PortSamples samples = builder.samples(2, -spread, spread);
    const Quantized result = quantized(builder.network(), target.arch, target.calibrates ? samples : PortSamples());
    EXPECT_LE(worst_error(builder.network(), result, target.arch, samples), target.tolerance * slack)
        << print_machine(result.network, Target(target.arch));
  }
};

TEST_P(Steps, CurvesFollowTheirFunctions) {
  for (const op::Unary& curve : curves()) {
    for (const float spread : {2.0F, 7.0F, 60.0F}) {
      SCOPED_TRACE(testing::Message() << "function " << static_cast<int>(curve.function) << " to " << spread);
      NetworkBuilder builder;
      builder.assign(builder.input(64)).then(step::Curve{curve}).output();
      if (spread < GetParam().arch.format().largest()) expect_close(builder, spread);
    }
  }
}

TEST_P(Steps, SlopesOfAnySize) {
  for (const LaneValues& slope : {everywhere(0.2F), everywhere(-0.5F), LaneValues{0, 1, 5, -6, 0.01F, 0, 0, 0}}) {
    NetworkBuilder builder;
    builder.assign(builder.input(16)).then(step::Slope{slope}).output();
    expect_close(builder, 1.2F);
  }
}

TEST_P(Steps, EveryCombinerWithWholeAndBroadcastOperands) {
  for (const Combiner combiner : {Combiner::Add, Combiner::Multiply, Combiner::Min, Combiner::Max}) {
    for (const int pixels : {1, 16}) {
      SCOPED_TRACE(testing::Message() << "combiner " << static_cast<int>(combiner) << " on " << pixels);
      NetworkBuilder builder;
      const BufferId operand = builder.input(pixels);
      builder.dense(builder.input(16), 0.5F, 0.5F).then(relu()).combine(combiner, operand).output();
      expect_close(builder, 1.5F);
    }
  }
}

TEST_P(Steps, SeveralStoresFromOneSum) {
  NetworkBuilder builder;
  const BufferId x = builder.input(16);
  builder.dense(x, 0.5F, 0.5F).combine(Combiner::Add, x).output();
  builder.then(step::Affine{builder.uniform(-1.5F, 1.5F), builder.uniform(-1, 1)}).then(relu()).output();
  expect_close(builder, 1.5F);
}

TEST_P(Steps, ConstantsThatVaryByPixel) {
  NetworkBuilder builder;
  const BufferId factors = builder.constant(16, 1);
  const BufferId terms = builder.constant(16, 2);
  builder.assign(builder.input(16)).combine(Combiner::Multiply, factors).combine(Combiner::Add, terms).output();
  expect_close(builder, 2);
}

TEST_P(Steps, AnAverageOf49) {
  NetworkBuilder builder;
  builder.average(builder.input(49)).then(step::Affine{everywhere(1), everywhere(2)}).output();
  expect_close(builder, 4);
}

void add_random_step(NetworkBuilder& builder, const std::vector<BufferId>& buffers) {
  const auto pick = [&](size_t count) { return builder.random()() % count; };
  const BufferId operand = buffers[pick(buffers.size())];
  switch (pick(9)) {
    case 0: builder.then(step::Affine{builder.uniform(-1.2F, 1.2F), builder.uniform(-1, 1)}); break;
    case 1:
      builder.then(step::Affine{everywhere(pick(2) == 0 ? 0.7F : -1.1F), everywhere(pick(2) == 0 ? 0 : 0.4F)});
      break;
    case 2: builder.then(pick(2) == 0 ? relu() : step::Clamp{builder.uniform(-2, 0), builder.uniform(1, 2)}); break;
    case 3: builder.then(step::Slope{builder.uniform(-0.3F, 1)}); break;
    case 4: builder.then(step::Curve{curves()[pick(curves().size())]}); break;
    case 5: builder.combine(Combiner::Add, operand, pick(2) == 0 ? LaneValues() : builder.uniform(-1, 1)); break;
    case 6: builder.combine(Combiner::Multiply, buffers[0]); break;
    case 7: builder.combine(pick(2) == 0 ? Combiner::Min : Combiner::Max, operand); break;
    default: builder.store();
  }
}

NetworkBuilder random_network(int seed) {
  NetworkBuilder builder(seed);
  std::vector<BufferId> buffers = {builder.input(12)};
  for (int layer = 0; layer < 2; ++layer) {
    if (builder.random()() % 2 == 0) {
      builder.dense(buffers.back(), 0.6F, 0.5F);
    } else {
      builder.assign(buffers.back(), seed % 2 == 0 ? LaneValues() : builder.uniform(-1, 1));
    }
    for (unsigned steps = builder.random()() % 5; steps > 0; --steps) add_random_step(builder, buffers);
    if (layer == 0) buffers.push_back(builder.store());
  }
  // Keeps the measure of the error from shrinking with the result.
  builder.combine(Combiner::Add, buffers[0]).output();
  return builder;
}

/// SYSTOLA_COUNT asks for a longer sweep.
int random_network_count() {
  const char* setting = std::getenv("SYSTOLA_COUNT");
  return setting == nullptr ? 60 : std::stoi(setting);
}

TEST_P(Steps, RandomSequences) {
  for (int seed = 0; seed < random_network_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    NetworkBuilder builder = random_network(seed);
    expect_close(builder, 1.3F, 3);
  }
}

/// `verify` and the tests above rely on it.
TEST_P(Steps, TheProgramGivesTheSameBitsAsItsLayersInOrder) {
  const Architecture& arch = GetParam().arch;
  for (int seed = 0; seed < random_network_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    NetworkBuilder builder = random_network(seed);
    const auto strategy = static_cast<Strategy>(seed % 4);
    const PortSamples samples = builder.samples(1, -2, 2);
    const MachineNetwork network =
        quantized(builder.network(), arch, GetParam().calibrates ? samples : PortSamples()).network;

    Artifacts artifacts = emit(schedule(network, Target(arch), strategy), network, Target(arch), strategy);
    artifacts.metadata->inputs = {{network.inputs[0].port.name, ElementType::Float32, network.inputs[0].port.shape}};
    artifacts.metadata->outputs = {{network.outputs[0].port.name, ElementType::Float32, network.outputs[0].port.shape}};
    Emulator emulator;
    EXPECT_EQ(Session(artifacts, emulator).run(samples[0])[0].floats,
              LayerEmulator(network, Target(arch), strategy).run(samples[0])[0].floats);
  }
}

INSTANTIATE_TEST_SUITE_P(Quantize, Steps,
                         testing::Values(Hardware{"Float", stock(DataType::Float32), false, 1e-3},
                                         Hardware{"Stock32", stock(DataType::Fp32Bp16), false, 1e-3},
                                         Hardware{"Stock32Calibrated", stock(DataType::Fp32Bp16), true, 1e-3},
                                         Hardware{"Stock18", stock(DataType::Fp18Bp10), false, 0.005},
                                         Hardware{"Stock16", stock(), false, 0.015},
                                         Hardware{"Stock16Calibrated", stock(), true, 0.01},
                                         Hardware{"Stock8", stock(DataType::Fp8Bp4), false, 0.2},
                                         Hardware{"Stock8Calibrated", stock(DataType::Fp8Bp4), true, 0.2},
                                         Hardware{"Extended16", extended(), false, 0.01},
                                         Hardware{"Extended16Calibrated", extended(), true, 0.003},
                                         Hardware{"Extended18Calibrated", extended(DataType::Fp18Bp10), true, 0.002},
                                         Hardware{"Extended8Calibrated", extended(DataType::Fp8Bp4), true, 0.15}),
                         [](const testing::TestParamInfo<Hardware>& info) { return info.param.name; });

}  // namespace
}  // namespace systola::test
