// Models of several programs, from the compiler to a device.

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "arch/artifact_files.h"
#include "arch/artifacts/programs.h"
#include "compiler/build.h"
#include "compiler/compile.h"
#include "compiler/partition/host_time.h"
#include "compiler/partition/min_cut.h"
#include "graph/interpreter.h"
#include "runtime/session.h"
#include "sim/emulator.h"
#include "tests/compiler/lower/test_model.h"
#include "tests/support/refusal.h"
#include "tests/support/scratch.h"

namespace systola {
namespace {

/// A device as a user wrote it before models had several programs.
class OneProgramDevice : public Device {
 public:
  void load(const Artifacts& artifacts) override { emulator_.load(artifacts); }
  void start(const std::vector<Bytes>& inputs) override { emulator_.start(inputs); }
  std::vector<Bytes> finish() override { return emulator_.finish(); }

 private:
  Emulator emulator_;
};

class Steps : public testing::Test {
 protected:
  /// A layer, and then a Softmax and one other layer so many times.
  static Graph repeat_layer(int times) {
    TestModel model;
    ValueId x = model.add(op::MatMul{}, {model.input("x", {1, 6}), model.weights({6, 5})});
    const ValueId shared = model.weights({5, 5});
    for (int i = 0; i < times; ++i) x = model.add(op::MatMul{}, {model.softmax(x), shared});
    model.output(x, "y");
    return model.graph();
  }

  Steps() { artifacts_.name = "steps"; }

  const Graph graph_ = repeat_layer(2);
  Artifacts artifacts_ = compile(graph_, extended_with(4), {}).artifacts;
  const Tensor two_runs_{ElementType::Float32, {2, 6}, {1, -2, 0.5F, 0, 3, -1, 0, 1, 2, -3, 1, 0.25F}};
};

TEST_F(Steps, GiveTheFloatModelsAnswerForEachRun) {
  Emulator emulator;
  const Tensor found = Session(artifacts_, emulator).run({two_runs_}).at(0);
  const std::vector<std::vector<Tensor>> runs = split_runs({two_runs_}, artifacts_.metadata->inputs);
  for (int64_t i = 0; i < found.size(); ++i) {
    EXPECT_NEAR(found.at(i), interpret(graph_, runs.at(i / 5)).at(0).at(i % 5), 0.01);
  }
  EXPECT_EQ(found.shape, (Shape{2, 5}));
  EXPECT_EQ(program_parts(artifacts_).size(), 3);
}

TEST_F(Steps, RunOnADeviceThatHoldsOneProgram) {
  Emulator emulator;
  OneProgramDevice device;
  EXPECT_EQ(Session(artifacts_, device).run({two_runs_}), Session(artifacts_, emulator).run({two_runs_}));
}

TEST(HostTime, LeavesOutTheMovesBesideAPortAndCountsTheOutputs) {
  const Architecture arch = extended_with(32);
  const auto build_stem = [&](int64_t filters) {
    TestModel model;
    model.output(model.same_conv(model.input("x", {1, 3, 64, 64}), filters, 3, 2), "y");
    return build(model.graph(), arch, {});
  };
  const auto seconds_of = [](const Build& built) {
    return std::get<HostStep>(built.compilation.artifacts.metadata.value().steps.at(0)).estimated_seconds;
  };
  const Build narrow = build_stem(8);
  const Build wide = build_stem(64);
  EXPECT_LT(seconds_of(narrow), 0.75 * weigh_host_work(narrow.partition.parts, Target(arch)));
  EXPECT_GT(seconds_of(wide), 1.2 * seconds_of(narrow));
}

TEST_F(Steps, StoreRepeatedConstantsOnce) {
  EXPECT_EQ(compile(repeat_layer(6), extended_with(4), {}).artifacts.constants, artifacts_.constants);
}

TEST_F(Steps, SurviveTheirFilesButNotTheLossOfTheMetadata) {
  const ScratchFolder folder;
  const std::filesystem::path tmodel = write_artifacts(artifacts_, folder / "out");
  EXPECT_EQ(read_artifacts(tmodel), artifacts_);
  std::filesystem::remove(folder / "out/steps.tmeta");
  EXPECT_REFUSAL(read_artifacts(tmodel), "steps.tmeta, which is missing");
}

TEST_F(Steps, RefuseRawVectorsForTensors) {
  Emulator emulator;
  Session session(artifacts_, emulator);
  EXPECT_REFUSAL(session.run_batch(zero_inputs(artifacts_), Form::Tensors), "give the inputs as tensors");
  EXPECT_EQ(session.run_vectors(std::get<std::vector<Vectors>>(zero_inputs(artifacts_))).size(), 3);
  EXPECT_EQ(session.warnings().at(0).find("raw input vectors go straight to each program"), 0);
}

TEST_F(Steps, RefuseToKeepEveryProgramsConstantsInLocalMemory) {
  EXPECT_REFUSAL(compile(graph_, extended_with(4), {.schedule = {.strategy = Strategy::LocalConsts}}),
                 "--strategy local-vars");
}

TEST(MinCut, CostsNoMoreThanAnyOtherCut) {
  constexpr int kVertices = 8;
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    MinCut cut;
    for (int vertex = 2; vertex < kVertices; ++vertex) cut.add_vertex();
    std::vector<std::array<unsigned, 3>> edges(20);
    for (auto& [from, to, cost] : edges) {
      from = random() % kVertices;
      to = random() % kVertices;
      cost = random() % 10;
      cut.add_edge(static_cast<int>(from), static_cast<int>(to), cost);
    }
    const auto cost_of = [&](auto is_with_source) {
      unsigned total = 0;
      for (const auto& [from, to, cost] : edges) total += is_with_source(from) && !is_with_source(to) ? cost : 0;
      return total;
    };
    const std::vector<bool> sides = cut.solve();
    ASSERT_TRUE(sides[MinCut::kSource] && !sides[MinCut::kSink]);
    const unsigned found = cost_of([&](unsigned vertex) -> bool { return sides[vertex]; });
    for (unsigned mask = 1; mask < 1U << kVertices; mask += 4) {
      ASSERT_LE(found, cost_of([&](unsigned vertex) { return (mask >> vertex & 1) != 0; })) << "round " << round;
    }
  }
}

}  // namespace
}  // namespace systola
