#include <gtest/gtest.h>

#include <random>

#include "arch/artifacts/port_layout.h"
#include "graph/builder.h"
#include "graph/graph_json.h"
#include "runtime/camera/frame_packer.h"
#include "runtime/session.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

const TensorType kImage{"x", ElementType::Float32, {1, 3, 6, 10}};

Picture noise(int width, int height, int channels = 3) {
  std::mt19937 random(width * height);
  Picture picture{width, height, channels, Bytes(static_cast<size_t>(width) * height * channels)};
  for (uint8_t& byte : picture.pixels) byte = random();
  return picture;
}

/// Standardises each colour, and then gathers windows of three columns into the channels, with padding at both ends.
Graph packing_graph(const Shape& means_shape = {3, 1, 1}) {
  GraphBuilder builder;
  std::vector<float> means(element_count(means_shape));
  for (size_t i = 0; i < means.size(); ++i) means[i] = 0.05F * static_cast<float>(i);
  ValueId x = builder.input("x", kImage.shape);
  x = builder.binary(op::BinaryFunction::Sub, x, builder.constant(means_shape, means));
  x = builder.add(op::Take{3, {-1, 0, 1, 1, 2, 3, 3, 4, 5, 5, 6, 7, 7, 8, 9, 9, -1, -1}}, {x});
  x = builder.transpose(builder.reshape(x, {1, 3, 6, 6, 3}), {0, 1, 4, 2, 3});
  builder.output(builder.reshape(x, {1, 9, 6, 6}), "packed");
  return builder.finish();
}

void expect_packs_as_tensors_do(const std::vector<Graph>& graphs, const Port& port, const Architecture& arch) {
  const PictureInput input(kImage, {.mean = {10, 20, 30}, .bgr = true});
  const Picture fitted = noise(10, 6);
  NamedTensors values = {{"x", input.to_tensor(fitted)}};
  for (const Graph& graph : graphs) run_on_host(graph, values);
  std::map<std::string, Overflow> overflows;
  const Bytes expected = pack_ports({port}, values, arch, overflows)[0];

  Bytes stored;
  Overflow overflow;
  FramePacker::plan(trace_pixels(input, kImage, graphs).value(), port, arch).value().pack(fitted, stored, overflow);
  EXPECT_EQ(stored, expected) << arch.format().name << ", " << arch.array_size << " lanes, " << port.digits;
  EXPECT_EQ(overflow.count > 0, overflows[port.name].count > 0);
  EXPECT_EQ(overflow.worst, overflows[port.name].worst);
}

TEST(FramePacker, GivesTheBytesOfTheGeneralPathInEveryFormat) {
  const std::vector<float> scales = {1, 0.5, 1, 1, 1, 1, 0.125, 0.125, 0.125};
  for (const NumberFormat& format : number_formats()) {
    for (const int lanes : {2, 5, 16}) {
      expect_packs_as_tensors_do({}, {"x", kImage.shape, 1}, {format.type, lanes});
      expect_packs_as_tensors_do({packing_graph()}, {"packed", {1, 9, 6, 6}, 1, 0, scales}, {format.type, lanes});
    }
  }
}

TEST(FramePacker, GivesThoseOfOneAndTwoDigitsAndTellsOfSaturation) {
  for (const int digits : {1, 2}) {
    for (const float scale : {0.01F, 0.002F}) {
      const Port port{"packed", {1, 9, 6, 6}, 1, 0, std::vector(9, scale), digits, {-60, 7}};
      expect_packs_as_tensors_do({packing_graph()}, port, {DataType::Int8, 8});
    }
  }
}

TEST(FramePacker, GivesThemWhenEachChannelHasAScaleOfItsOwn) {
  const std::vector<float> scales = {0.01F, 0.011F, 0.012F, 0.013F, 0.014F, 0.015F, 0.016F, 0.017F, 0.018F};
  expect_packs_as_tensors_do({packing_graph()}, {"packed", {1, 9, 6, 6}, 1, 0, scales, 2, {-60, 7}},
                             {DataType::Int8, 8});
  expect_packs_as_tensors_do({packing_graph()}, {"packed", {1, 9, 6, 6}, 1, 0, scales}, {DataType::Fp16Bp8, 5});
}

TEST(FramePacker, LeavesAloneWhatDependsOnAPixelsPlace) {
  EXPECT_FALSE(trace_pixels(PictureInput(kImage, {}), kImage, std::vector{packing_graph({10})}));
}

TEST(PictureInput, LetterboxesAsEachFamilyDoes) {
  const TensorType type{"x", ElementType::Float32, {1, 1, 4, 4}};
  const Picture wide{8, 4, 1, Bytes(32, 7)};
  Picture fitted;
  const Framing centred = PictureInput(type, {.detector = Detector::Yolov8}).fit(wide.view(), fitted);
  EXPECT_EQ(fitted.pixels, (Bytes{114, 114, 114, 114, 7, 7, 7, 7, 7, 7, 7, 7, 114, 114, 114, 114}));
  EXPECT_EQ(centred.picture_y(3), 4);
  PictureInput(type, {.detector = Detector::Yolox}).fit(wide.view(), fitted);
  EXPECT_EQ(fitted.pixels, (Bytes{7, 7, 7, 7, 7, 7, 7, 7, 114, 114, 114, 114, 114, 114, 114, 114}));
}

TEST(PictureInput, TakesRowsWithGapsAndBlueFirst) {
  const Picture picture = noise(37, 23);
  Bytes buffer(size_t{128} * 23);
  for (size_t i = 0; i < picture.pixels.size(); ++i) {
    buffer[i / 111 * 128 + i % 111 + 2 - 2 * (i % 3)] = picture.pixels[i];
  }
  const PictureInput input(kImage, {});
  Picture plain;
  Picture found;
  input.fit(picture.view(), plain);
  input.fit({buffer.data(), 37, 23, 3, 128, true}, found);
  EXPECT_EQ(found.pixels, plain.pixels);
  EXPECT_REFUSAL(input.fit({buffer.data(), 37, 23, 3, 100}, found), "100 bytes apart");
  EXPECT_REFUSAL(input.fit({buffer.data(), 37, 23, 2}, found), "2 channels");
}

/// Gives its inputs back.
struct Mirror : Device {
  void load(const Artifacts& /*artifacts*/) override {}
  void start(const std::vector<Bytes>& inputs) override { EXPECT_FALSE(std::exchange(held, inputs)); }
  std::vector<Bytes> finish() override { return std::exchange(held, std::nullopt).value(); }

  std::optional<std::vector<Bytes>> held;  ///< while it runs
};

Artifacts mirror_model(const Graph& before) {
  const Architecture arch{.array_size = 4};
  const Port in{"packed", {1, 9, 6, 6}, 1};
  const Port out{"y", in.shape, 1};
  const int64_t vectors = PortLayout(in, arch.array_size).vectors();
  Artifacts artifacts{"mirror", arch, {}, {}, {{in.name, 0, vectors}}, {{out.name, 0, vectors}}};
  artifacts.metadata = Metadata{
      {kImage}, {{"y", ElementType::Float32, in.shape}}, {HostStep{graph_to_json(before)}, ProgramStep{{in}, {out}}}};
  artifacts.metadata->image.mean = {50};
  return artifacts;
}

TEST(FrameLoop, KeepsTheDeviceBusyAndGivesWhatARunWould) {
  // The first graph is traced, and the second goes by tensors.
  for (const Graph& before : {packing_graph(), packing_graph({10})}) {
    Mirror device;
    Session session(mirror_model(before), device);
    const std::vector<Picture> pictures = {noise(33, 17), noise(4, 9, 1), noise(10, 6, 4)};
    std::vector<FrameOutputs> results;
    for (const Picture& picture : pictures) {
      if (std::optional<FrameOutputs> last = session.push_frame(picture.view())) results.push_back(*last);
      EXPECT_TRUE(device.held);
    }
    EXPECT_REFUSAL(session.push_frame({}), "the frame is 0x0");
    EXPECT_REFUSAL(session.run({{ElementType::Float32, kImage.shape, std::vector<float>(180)}}), "finish_frames");
    results.push_back(session.finish_frames().value());
    EXPECT_FALSE(session.finish_frames());

    const PictureInput input(kImage, {.mean = {50}});
    ASSERT_EQ(results.size(), pictures.size());
    for (size_t i = 0; i < pictures.size(); ++i) {
      Picture fitted;
      input.fit(pictures[i].view(), fitted);
      EXPECT_EQ(results[i].tensors, session.run({input.to_tensor(fitted)}));
      EXPECT_EQ(results[i].framing.picture.width, pictures[i].width);
    }
  }
}

TEST(SampleStream, ARunIsReadOnlyWhenItsTurnComes) {
  Mirror device;
  Session session(mirror_model(packing_graph()), device);
  std::string events;
  const SampleStream samples(3, [&](size_t run) {
    events += fmt::format("read{}{} ", run, device.held ? "+" : "");
    return std::vector<Tensor>{{ElementType::Float32, kImage.shape, std::vector<float>(180)}};
  });
  session.run_stream(samples, Form::Tensors, [&](int64_t run, const Batch& /*outputs*/) {
    events += fmt::format("take{}{} ", run, device.held ? "+" : "");
  });
  EXPECT_EQ(events, "read0 read1+ take0+ read2+ take1+ take2 ");
}

TEST(SampleStream, AStoredOneIsMadeOnce) {
  int made = 0;
  const SampleStream samples(3, [&](size_t run) {
    ++made;
    return std::vector<Tensor>{{ElementType::Int64, {1}, {}, {static_cast<int64_t>(run)}},
                               {ElementType::Float32, {static_cast<int64_t>(run)}, std::vector<float>(run, 0.5)}};
  });
  const SampleStream stored = samples.stored();
  const std::vector<SampleStream::Sample> read = {stored[2], stored[0], stored[2]};
  EXPECT_EQ(made, 3);
  EXPECT_EQ(read, (std::vector{samples[2], samples[0], samples[2]}));
}

}  // namespace
}  // namespace systola
