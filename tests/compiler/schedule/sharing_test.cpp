// Layers that use the same constants store them once, and find them in local memory.

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "arch/architecture_file.h"
#include "arch/isa/encoding.h"
#include "compiler/compile.h"
#include "graph/builder.h"
#include "graph/interpreter.h"
#include "runtime/session.h"
#include "sim/emulator.h"
#include "sim/rtl_device.h"

namespace systola {
namespace {

using enum op::BinaryFunction;
using enum op::UnaryFunction;

constexpr int64_t kUnits = 20;

Tensor noise(const Shape& shape, float deviation, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal(0, deviation);
  Tensor tensor{.shape = shape, .floats = std::vector<float>(element_count(shape))};
  for (float& value : tensor.floats) value = normal(random);
  return tensor;
}

/// An LSTM spelt in primitives, as a Loop leaves it: no operator says that the steps are alike.
Graph unrolled_lstm(int64_t steps) {
  GraphBuilder b;
  const ValueId x = b.input("x", {steps, kUnits});
  ValueId hidden = b.add(op::Take{0, {0}}, {x});
  ValueId cell = b.unary(Tanh, hidden);
  for (int64_t step = 0; step < steps; ++step) {
    const auto gate = [&](unsigned seed, op::UnaryFunction function) {
      const ValueId recalled = b.add(op::MatMul{}, {hidden, b.constant(noise({kUnits, kUnits}, 0.2F, seed))});
      return b.unary(function, b.binary(Add, recalled, b.add(op::Take{0, {step}}, {x})));
    };
    const ValueId kept = b.binary(Mul, gate(1, Sigmoid), cell);
    const ValueId fresh = gate(2, Tanh);
    cell = b.binary(Add, b.binary(Mul, gate(3, Sigmoid), fresh), kept);
    const ValueId shown = b.unary(Tanh, cell);
    hidden = b.binary(Mul, gate(4, Sigmoid), shown);
  }
  b.output(hidden, "y");
  return b.finish();
}

Artifacts compiled(const Graph& graph, const Architecture& arch, bool calibrated,
                   Strategy strategy = Strategy::LocalVars) {
  CompileOptions options;
  options.schedule.strategy = strategy;
  for (unsigned seed = 1; calibrated && seed <= 4; ++seed) {
    options.calibration.push_back({noise(graph.shape(graph.inputs[0]), 1, 10 + seed)});
  }
  return compile(graph, arch, options).artifacts;
}

/// The largest relative RMS error among the outputs.
double error_of(const Graph& graph, const Artifacts& artifacts) {
  const std::vector<Tensor> inputs{noise(graph.shape(graph.inputs[0]), 1, 99)};
  Emulator emulator;
  const std::vector<Tensor> actual = Session(artifacts, emulator).run(inputs);
  const std::vector<Tensor> expected = interpret(graph, inputs);
  double worst = 0;
  for (size_t output = 0; output < expected.size(); ++output) {
    double errors = 0;
    double squares = 0;
    for (int64_t i = 0; i < expected[output].size(); ++i) {
      errors += std::pow(actual[output].at(i) - expected[output].at(i), 2);
      squares += std::pow(expected[output].at(i), 2);
    }
    worst = std::max(worst, std::sqrt(errors / squares));
  }
  return worst;
}

int64_t stored_vectors(const Artifacts& artifacts) { return artifacts.metadata.value().dram1_vectors; }

int64_t loaded_vectors(const Artifacts& artifacts) {
  int64_t vectors = 0;
  for (const Instruction& instruction : decode_program(artifacts.program, artifacts.arch)) {
    if (instruction.opcode == Opcode::DataMove && instruction.flow() == Flow::Dram1ToLocal)
      vectors += instruction.count;
  }
  return vectors;
}

TEST(Sharing, MoreStepsStoreAndLoadHardlyMore) {
  for (const int accumulator_bits : {0, 48}) {
    for (const bool calibrated : {false, true}) {
      SCOPED_TRACE(testing::Message() << accumulator_bits << " bits, calibrated " << calibrated);
      const Architecture arch{.accumulator_bits = accumulator_bits};
      const Graph graph = unrolled_lstm(40);
      const Artifacts artifacts = compiled(graph, arch, calibrated);
      EXPECT_LT(stored_vectors(artifacts), 3 * stored_vectors(compiled(unrolled_lstm(4), arch, calibrated)) / 2);
      EXPECT_LT(loaded_vectors(artifacts), 2 * stored_vectors(artifacts));
      EXPECT_LT(error_of(graph, artifacts), accumulator_bits == 0 ? 0.04 : 0.01);
    }
  }
}

TEST(Sharing, TheCoreGivesTheEmulatorsBitsInTheEstimatedCycles) {
  const Graph graph = unrolled_lstm(12);
  const Artifacts artifacts = compiled(graph, read_architecture("pynqz1_ext"), true);
  const std::vector<Tensor> inputs{noise(graph.shape(graph.inputs[0]), 1, 99)};
  Emulator emulator;
  RtlDevice core;
  EXPECT_EQ(Session(artifacts, core).run(inputs), Session(artifacts, emulator).run(inputs));
  const int64_t cycles = core.run_cycles().at(0);
  EXPECT_LE(cycles, 20200);
  EXPECT_NEAR(static_cast<double>(artifacts.metadata->estimated_cycles) / static_cast<double>(cycles), 1, 0.03);
}

TEST(Sharing, NoMemoryOrStrategyChangesABit) {
  const Graph graph = unrolled_lstm(6);
  Architecture arch{.accumulator_bits = 48};
  const double error = error_of(graph, compiled(graph, arch, true));
  EXPECT_EQ(error_of(graph, compiled(graph, arch, true, Strategy::LocalVarsAndConsts)), error);
  EXPECT_EQ(error_of(graph, compiled(graph, arch, true, Strategy::LocalIsolated)), error);
  for (const int local_depth : {1024, 1500, 2100}) {
    arch.local_depth = local_depth;
    EXPECT_EQ(error_of(graph, compiled(graph, arch, true)), error) << local_depth;
  }
}

TEST(Sharing, AQuietUseOfTiedWeightsKeepsItsOwnScale) {
  GraphBuilder b;
  const ValueId x = b.input("x", {8, kUnits});
  for (const float gain : {1000.0F, 500.0F, 0.002F, 0.001F}) {
    const ValueId scaled = b.relu(b.binary(Mul, x, b.constant({}, {gain})));
    b.output(b.add(op::MatMul{}, {scaled, b.constant(noise({kUnits, kUnits}, 0.2F, 1))}));
  }
  EXPECT_LT(error_of(b.graph(), compiled(b.graph(), {.accumulator_bits = 48}, true)), 0.005);
}

TEST(Sharing, EqualRowsInOtherLanesAreAnotherTile) {
  // Every block of the output copies one lane of the input, so the tiles differ only in where their one row lies.
  std::vector<float> weights(size_t{8} * 64);
  for (int output = 0; output < 64; ++output) weights[output / 8 * 64 + output] = 1;
  GraphBuilder b;
  b.output(b.add(op::MatMul{}, {b.input("x", {1, 8}), b.constant({8, 64}, weights)}), "y");
  const Artifacts artifacts = compiled(b.graph(), {}, false);
  EXPECT_EQ(stored_vectors(artifacts), 1);
  EXPECT_LT(error_of(b.graph(), artifacts), 0.005);
}

TEST(Sharing, EqualConstantTensorsAreStoredOnce) {
  GraphBuilder b;
  ValueId value = b.input("x", {16, 8});
  for (int step = 0; step < 5; ++step) value = b.relu(b.binary(Add, value, b.constant(noise({16, 8}, 1, 1))));
  b.output(value, "y");
  const Artifacts artifacts = compiled(b.graph(), {}, false);
  EXPECT_EQ(stored_vectors(artifacts), 16);
  EXPECT_LT(error_of(b.graph(), artifacts), 0.005);
}

}  // namespace
}  // namespace systola
