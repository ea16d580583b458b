// Whole networks through the compiler and the emulator, in memories from ample to tiny.

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "arch/architecture_file.h"
#include "arch/bus.h"
#include "compiler/compile.h"
#include "graph/builder.h"
#include "graph/interpreter.h"
#include "runtime/session.h"
#include "sim/emulator.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

std::vector<float> random_values(const Shape& shape, float deviation, std::mt19937& random) {
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(element_count(shape));
  for (float& value : values) value = normal(random);
  return values;
}

/// Convolutions of several kinds, a residual, a maximum and a dense layer, at awkward sizes.
Graph residual_network() {
  std::mt19937 random(1);
  GraphBuilder builder;
  const auto conv = [&](ValueId x, int64_t channels, int64_t kernel, int64_t stride, int64_t groups = 1) {
    const Shape shape{channels, builder.shape(x)[1] / groups, kernel, kernel};
    const float deviation = 1 / std::sqrt(static_cast<float>(shape[1] * kernel * kernel));
    const Shape pads{kernel / 2, kernel / 2};
    return builder.conv({false, groups, {stride, stride}, {}, pads},
                        {x, builder.constant(shape, random_values(shape, deviation, random)),
                         builder.constant({channels}, random_values({channels}, 0.3F, random))},
                        pads);
  };
  const ValueId stem = builder.relu(conv(builder.input("image", {1, 5, 13, 11}), 18, 3, 1));
  const ValueId branch = conv(builder.relu(conv(stem, 18, 3, 1, 18)), 18, 1, 1);
  const ValueId sum = builder.relu(builder.binary(op::BinaryFunction::Add, stem, branch));
  const op::AxisWindows pairs{2, {{{0}, {1}}, {{2}, {3}}, {{4}, {5}}, {{5}, {6}}}};
  const ValueId pooled = builder.add(op::Window{op::Reduction::Max, {pairs}}, {conv(sum, 9, 3, 2)});
  builder.output(pooled, "pooled");
  const Shape dense{element_count(builder.shape(pooled)), 7};
  builder.output(builder.add(op::MatMul{}, {builder.reshape(pooled, {1, dense[0]}),
                                            builder.constant(dense, random_values(dense, 0.07F, random))}),
                 "classes");
  return builder.finish();
}

std::vector<Tensor> inputs_for(const Graph& graph) {
  std::mt19937 random(2);
  const Shape& shape = graph.shape(graph.inputs[0]);
  return {{ElementType::Float32, shape, random_values(shape, 1, random)}};
}

std::vector<Tensor> emulate(const Architecture& arch, const ScheduleOptions& schedule) {
  const Graph graph = residual_network();
  CompileOptions options;
  options.schedule = schedule;
  Emulator emulator;
  return Session(compile(graph, arch, options).artifacts, emulator).run(inputs_for(graph));
}

void expect_float_answer(const std::vector<Tensor>& outputs, float tolerance) {
  const Graph graph = residual_network();
  const std::vector<Tensor> expected = interpret(graph, inputs_for(graph));
  for (size_t output = 0; output < expected.size(); ++output) {
    ASSERT_EQ(outputs[output].shape, expected[output].shape);
    for (int64_t i = 0; i < expected[output].size(); ++i) {
      ASSERT_NEAR(outputs[output].floats[i], expected[output].floats[i], tolerance) << output << ", " << i;
    }
  }
}

TEST(Schedule, GivesTheRightAnswerInAnyMemory) {
  for (const int lanes : {2, 5, 8, 32}) {
    for (const auto& [local, accumulators] : {std::pair{16, 8}, {50, 31}, {300, 64}, {1500, 1100}, {8192, 2048}}) {
      for (const Tune tune : {Tune::Systola, Tune::Tensil}) {
        SCOPED_TRACE(testing::Message() << lanes << " lanes, " << local << " local, " << accumulators);
        Architecture arch{DataType::Fp32Bp16, lanes};
        arch.local_depth = local;
        arch.accumulator_depth = accumulators;
        arch.stride0_depth = arch.stride1_depth = local == 50 ? 1 : 8;
        expect_float_answer(emulate(arch, {.tune = tune}), 0.005F);
      }
    }
  }
}

TEST(Schedule, GivesTheRightAnswerOnExtendedHardware) {
  for (const int accumulators : {8, 100, 2048}) {
    SCOPED_TRACE(accumulators);
    Architecture arch;
    arch.accumulator_bits = 48;
    arch.local_depth = 1024;
    arch.accumulator_depth = accumulators;
    expect_float_answer(emulate(arch, {.strategy = Strategy::LocalIsolated}), 0.05F);
  }
}

TEST(Schedule, ABoardChangesNoBitInAnyMemory) {
  const Bus bus = board_bus(find_board_memory("pynqz1"), 250);
  // The input has three blocks, then two.
  for (const int lanes : {2, 4}) {
    for (const int local : {16, 50, 300, 8192}) {
      SCOPED_TRACE(testing::Message() << lanes << " lanes, " << local << " local");
      Architecture arch{DataType::Fp32Bp16, lanes};
      arch.local_depth = local;
      EXPECT_EQ(emulate(arch, {.bus = bus}), emulate(arch, {}));
    }
  }
}

TEST(Schedule, LoadsAPortOnceAndInLongBurstsOnABoard) {
  const Shape input{1, 32, 120, 160};
  GraphBuilder builder;
  const Shape kernel{input[1], 1, 3, 3};
  const ValueId weights = builder.constant(kernel, std::vector<float>(element_count(kernel), 0.125F));
  const ValueId result =
      builder.conv({false, input[1], {2, 2}, {}, {1, 1}}, {builder.input("x", input), weights}, {1, 1});
  builder.output(result, "y");
  const auto bytes = static_cast<double>(2 * (element_count(input) + element_count(builder.shape(result))));
  CompileOptions options;
  options.schedule.bus = board_bus(find_board_memory("ultra96v2"), 250);
  const Artifacts artifacts = compile(builder.finish(), read_architecture("ultra96v2_ext"), options).artifacts;
  // DRAM gives 12.8 bytes a cycle. With a burst for each vector, the input would take 3.3 times as long.
  EXPECT_LT(static_cast<double>(artifacts.metadata->estimated_cycles), 1.6 * bytes / 12.8);
}

TEST(Schedule, StrategiesChangeNoBit) {
  const std::vector<Tensor> isolated = emulate({}, {.strategy = Strategy::LocalIsolated});
  for (const Strategy strategy : {Strategy::LocalVars, Strategy::LocalConsts, Strategy::LocalVarsAndConsts}) {
    EXPECT_EQ(emulate({}, {.strategy = strategy}), isolated);
  }
}

TEST(Schedule, NamesTheMemoryThatIsTooSmall) {
  EXPECT_REFUSAL(emulate({.dram0_depth = 500}, {.strategy = Strategy::LocalIsolated}), "dram0_depth");
  EXPECT_REFUSAL(emulate({.dram1_depth = 100}, {}), "dram1_depth");
  EXPECT_REFUSAL(emulate({.local_depth = 100}, {.strategy = Strategy::LocalConsts}), "--strategy local-vars");
}

TEST(Schedule, IsTheSameEveryTime) {
  EXPECT_TRUE(compile(residual_network(), {}, {}).artifacts == compile(residual_network(), {}, {}).artifacts);
}

}  // namespace
}  // namespace systola
