#include "runtime/session.h"

#include <cmath>
#include <numeric>

#include "graph/builder.h"
#include "graph/graph_json.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

const Architecture kArch = {.array_size = 2};

Tensor floats(Shape shape, std::vector<float> values) {
  return {ElementType::Float32, std::move(shape), std::move(values)};
}

Tensor counting(const Shape& shape) {
  Tensor tensor = floats(shape, std::vector<float>(element_count(shape)));
  std::iota(tensor.floats.begin(), tensor.floats.end(), 1);
  return tensor;
}

/// Gives its inputs back, and logs the calls.
struct EchoDevice : Device {
  void load(const Artifacts& /*artifacts*/) override { calls += 'L'; }
  void start(const std::vector<Bytes>& inputs) override {
    calls += 'S';
    held = inputs;
  }
  std::vector<Bytes> finish() override {
    calls += 'F';
    return held;
  }

  std::string calls;
  std::vector<Bytes> held;
};

HostStep host_step(const std::string& from, op::UnaryFunction function, const std::string& to) {
  GraphBuilder builder;
  builder.output(builder.unary(function, builder.input(from, {1, 3})), to);
  return {graph_to_json(builder.finish())};
}

/// y = x, through the device.
Artifacts echo_model(const Shape& shape = {1, 3}) {
  Artifacts artifacts{"echo", kArch, {}, {}, {{"x", 0, 2}}, {{"y", 2, 2}}};
  artifacts.metadata = Metadata{{{"x", ElementType::Float32, shape}},
                                {{"y", ElementType::Float32, shape}},
                                {ProgramStep{{{"x", shape, 1, 0}}, {{"y", shape, 1, 2}}}}};
  return artifacts;
}

/// z = floor(sqrt(w)), with the device between the two.
Artifacts model_with_host_steps() {
  Artifacts artifacts = echo_model();
  Metadata& metadata = *artifacts.metadata;
  metadata.inputs[0].name = "w";
  metadata.outputs[0] = {"z", ElementType::Float16, {1, 3}};
  metadata.steps = {host_step("w", op::UnaryFunction::Sqrt, "x"), metadata.steps[0],
                    host_step("y", op::UnaryFunction::Floor, "z")};
  return artifacts;
}

TEST(Port, ChannelsGoLastAndArePaddedWithZeros) {
  const Port port{"x", {2, 3, 1, 2}, 1};
  Vectors expected = {1, 3, 5, 0, 2, 4, 6, 0, 7, 9, 11, 0, 8, 10, 12, 0};
  for (Scalar& scalar : expected) scalar *= 256;
  EXPECT_EQ(pack_port(counting(port.shape), port, kArch), expected);
  EXPECT_EQ(unpack_port(expected, port, kArch), counting(port.shape));
  EXPECT_EQ(pack_port(counting({}), {"scalar"}, kArch), (Vectors{256, 0}));
}

TEST(Port, EachChannelHasItsScale) {
  const Port port{"x", {2, 2}, 1, 0, {0.5, 4}};
  EXPECT_EQ(pack_port(counting({2, 2}), port, kArch), (Vectors{512, 128, 1536, 256}));
  EXPECT_EQ(unpack_port(Vectors{512, 128, 1536, 256}, port, kArch), counting({2, 2}));
}

TEST(Session, ALongerFirstAxisIsSeveralRuns) {
  EchoDevice device;
  Session session(echo_model(), device);
  EXPECT_EQ(session.run({counting({3, 3})}), std::vector{counting({3, 3})});
  EXPECT_EQ(session.run({counting({3})}), std::vector{counting({1, 3})});
  EXPECT_EQ(device.calls, "LSFSFSFSF");
  EXPECT_TRUE(session.warnings().empty());
  EXPECT_EQ(session.step_times().at(2).name, "device");
}

TEST(Session, SpreadsRunsOverDevicesAndKeepsTheirOrder) {
  std::vector<EchoDevice> devices(2);
  Session session(echo_model(), {devices.data(), &devices[1]});
  EXPECT_EQ(session.run({counting({5, 3})}), std::vector{counting({5, 3})});
  EXPECT_EQ(devices[0].calls, "LSFSF");
  EXPECT_EQ(devices[1].calls, "LSFSFSF");
}

TEST(Session, RunsHostStepsOnTheSidesThatHaveTensors) {
  EchoDevice device;
  Session session(model_with_host_steps(), device);
  const Tensor expected{ElementType::Float16, {1, 3}, {1, 2, 3}};
  const std::vector<Tensor> tensors = {{ElementType::Int8, {1, 3}, {}, {1, 4, 9}}};
  const std::vector<Vectors> vectors = {{256, 512, 768, 0}};
  EXPECT_EQ(session.run({floats({1, 3}, {2, 5, 10})}), std::vector{expected});
  EXPECT_EQ(session.run_batch(tensors, Form::Vectors), Batch(vectors));
  EXPECT_EQ(session.run_batch(std::vector<Vectors>{{300, 600, 900, 0}}, Form::Tensors), Batch(std::vector{expected}));
}

TEST(Session, PreparesTheNextRunWhileTheDeviceWorksAndLeavesItIdleOnARefusal) {
  EchoDevice device;
  Session session(model_with_host_steps(), device);
  EXPECT_REFUSAL(session.run({floats({3, 3}, {1, 1, 1, 1, -1, 1, 1, 1, 1})}), "\"x\" is NaN");
  EXPECT_EQ(device.calls, "LSF");
}

TEST(Session, AModelMayNeedNoDevice) {
  Artifacts artifacts = echo_model();
  artifacts.metadata->steps = {host_step("x", op::UnaryFunction::Sqrt, "y")};
  EchoDevice device;
  EXPECT_EQ(Session(artifacts, device).run({floats({1, 3}, {1, 4, 9})}), std::vector{counting({1, 3})});
  EXPECT_EQ(device.calls, "");
}

TEST(Session, WithoutMetadataOnlyVectorsRun) {
  Artifacts artifacts = echo_model();
  artifacts.metadata.reset();
  EchoDevice device;
  Session session(artifacts, device);
  const std::vector<Vectors> two_runs = {{1, -2, 3, 4, 5, 6, 7, 8}};
  EXPECT_EQ(session.run_vectors(two_runs), two_runs);
  EXPECT_REFUSAL(session.run_vectors({{1, 2, 3}}), "takes 4 scalars a run");
  EXPECT_REFUSAL(session.run({counting({1, 3})}), "no .tmeta");
}

TEST(Session, WarnsThatRawVectorsAreNotScaled) {
  Artifacts artifacts = echo_model();
  std::get<ProgramStep>(artifacts.metadata->steps[0]).outputs[0].scales = {2, 2, 2};
  EchoDevice device;
  Session session(artifacts, device);
  session.run_vectors({{1, 2, 3, 0}});
  ASSERT_EQ(session.warnings().size(), 1);
  EXPECT_TRUE(session.warnings()[0].starts_with("raw output vectors lack the scales"));
}

TEST(Session, RefusesStepsThatDoNotJoin) {
  Artifacts artifacts = model_with_host_steps();
  artifacts.metadata->steps.pop_back();
  EchoDevice device;
  EXPECT_REFUSAL(Session(artifacts, device), "no earlier step gives the tensor \"z\"");
}

TEST(Session, ReportsInputsThatSaturate) {
  EchoDevice device;
  Session session(echo_model(), device);
  EXPECT_EQ(session.run({floats({2, 3}, {200, -128, 0, 127.998F, -255, 0})})[0].floats[4], -128);
  ASSERT_EQ(session.warnings().size(), 1);
  EXPECT_TRUE(session.warnings()[0].starts_with("2 values of input \"x\" saturated: it reaches -255"));
  session.run({counting({1, 3})});
  EXPECT_TRUE(session.warnings().empty());
}

TEST(Batch, RefusesInputsThatDoNotFit) {
  const TensorType image{"image", ElementType::Float32, {2, 3, 4, 5}};
  const TensorType bytes{"bytes", ElementType::Uint8, {1}};
  EXPECT_EQ(count_runs({counting({6, 3, 4, 5}), counting({3})}, {image, bytes}), 3);
  EXPECT_REFUSAL(count_runs({counting({3, 3, 4, 5})}, {image}), "multiple of its first axis");
  EXPECT_REFUSAL(count_runs({counting({2, 4, 5, 3})}, {image}), "looks like NHWC");
  EXPECT_REFUSAL(count_runs({counting({2, 5, 3, 4})}, {image}), "looks like NCHW");
  EXPECT_REFUSAL(count_runs({counting({4, 3, 4, 5}), counting({3})}, {image, bytes}), "holds 2 runs");
  EXPECT_REFUSAL(count_runs({counting({1})}, {image, bytes}), "2 inputs (image, bytes)");
  EXPECT_REFUSAL(count_runs({floats({2}, {1})}, {bytes}), "holds 1 value");
  EXPECT_REFUSAL(count_runs({floats({1}, {NAN})}, {bytes}), "NaN");
  for (const float value : {-1.0F, 0.5F, 256.0F}) {
    EXPECT_REFUSAL(count_runs({floats({1}, {value})}, {bytes}), "takes uint8");
  }
}

TEST(Batch, ScalarsGainAnAxisOnlyForSeveralRuns) {
  const std::vector<std::vector<Tensor>> runs = split_runs({counting({2})}, {{"s"}});
  Tensor joined;
  append_run(joined, runs.at(0).at(0));
  EXPECT_EQ(joined, counting({}));
  append_run(joined, runs.at(1).at(0));
  EXPECT_EQ(joined, counting({2}));
}

}  // namespace
}  // namespace systola
