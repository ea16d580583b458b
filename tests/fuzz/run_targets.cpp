#include "tests/fuzz/run_targets.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "arch/artifacts/metadata_file.h"
#include "arch/artifacts/model_file.h"
#include "arch/artifacts/validate_artifacts.h"
#include "compiler/onnx/import.h"
#include "graph/graph_json.h"
#include "graph/run_time_sizes.h"
#include "graph/shapes.h"
#include "runtime/findings.h"
#include "runtime/session.h"
#include "support/error.h"
#include "support/files.h"
#include "support/json.h"

namespace systola {
namespace {

constexpr int64_t kQuickElements = 4096;

bool is_quick(const Shape& shape) {
  double elements = 1;
  for (const int64_t size : assume_size(shape, 1)) elements *= static_cast<double>(std::max<int64_t>(size, 1));
  return elements <= kQuickElements;
}

bool is_quick(const Artifacts& artifacts) {
  for (const RunStep& step : artifacts.metadata->steps) {
    const auto* host = std::get_if<HostStep>(&step);
    if (host != nullptr && !is_quick(graph_from_json(host->graph_json))) return false;
  }
  const auto is_short = [](const Region& region) { return region.size <= kQuickElements; };
  return std::ranges::all_of(artifacts.metadata->inputs, [](const TensorType& type) { return is_quick(type.shape); }) &&
         std::ranges::all_of(artifacts.inputs, is_short) && std::ranges::all_of(artifacts.outputs, is_short);
}

/// Removes the bytes up to the first zero, and gives them.
std::string_view take_part(std::string_view& bytes) {
  const std::string_view part = bytes.substr(0, bytes.find('\0'));
  bytes.remove_prefix(std::min(part.size() + 1, bytes.size()));
  return part;
}

/// Checks the sizes of what it is given, and answers with the same byte everywhere.
class ConstantDevice : public Device {
 public:
  void load(const Artifacts& artifacts) override { loaded_ = artifacts; }

  void start(const std::vector<Bytes>& inputs) override {
    const auto fits = [&](const Bytes& bytes, const Region& region) { return std::ssize(bytes) == size_of(region); };
    SYSTOLA_CHECK(std::ranges::equal(inputs, loaded_.inputs, fits), "the inputs do not fill their entries");
  }

  std::vector<Bytes> finish() override {
    std::vector<Bytes> outputs;
    for (const Region& region : loaded_.outputs) outputs.emplace_back(size_of(region), 1);
    return outputs;
  }

 private:
  int64_t size_of(const Region& region) const { return region.size * loaded_.arch.vector_bytes(); }

  Artifacts loaded_;
};

const Picture& small_picture() {
  static const Picture picture{7, 5, 3, Bytes(size_t{7} * 5 * 3, 200)};
  return picture;
}

}  // namespace

bool is_quick(const Graph& graph) {
  return std::ranges::all_of(graph.values, [](const Value& value) { return is_quick(value.type.shape); });
}

void try_session(std::string_view bytes) {
  const ModelFile file = parse_model_file(take_part(bytes), "x.tmodel");
  const Metadata metadata = parse_metadata(take_part(bytes), "x.tmeta").metadata;
  const Artifacts artifacts{.arch = file.arch,
                            .program = {bytes.begin(), bytes.end()},
                            .inputs = file.inputs,
                            .outputs = file.outputs,
                            .metadata = metadata};
  validate_artifacts(artifacts);
  if (!is_quick(artifacts)) return;
  ConstantDevice device;
  Session session(artifacts, device);
  std::vector<Tensor> inputs;
  for (const TensorType& type : metadata.inputs) {
    Tensor& input = inputs.emplace_back(Tensor{type.element, assume_size(type.shape, 1)});
    with_storage(input.element, [&](auto data) { (input.*data).resize(input.size(), 1); });
  }
  session.run(inputs);
  if (metadata.image.size && !is_quick(Shape{metadata.image.size->width, metadata.image.size->height})) return;
  session.push_frame(small_picture().view());
  session.finish_frames();
}

void try_findings(std::string_view bytes) {
  if (bytes.empty()) return;
  const auto detectors = detector_names();
  const ImageOptions image{.detector = detectors[static_cast<uint8_t>(bytes[0]) % detectors.size()].second};
  bytes.remove_prefix(1);
  Metadata metadata;
  for (const auto& [name, sizes] : parse_input_shapes(take_part(bytes))) {
    TensorType& type = (metadata.inputs.empty() ? metadata.inputs : metadata.outputs).emplace_back(TensorType{name});
    for (const std::optional<int64_t> size : sizes) type.shape.push_back(size.value_or(0));
    if (!is_quick(type.shape)) return;
  }
  std::vector<float> values(bytes.size() / sizeof(float));
  if (values.empty() || metadata.outputs.empty() || element_count(metadata.inputs[0].shape) == 0) return;
  std::memcpy(values.data(), bytes.data(), values.size() * sizeof(float));

  const OutputReader reader(metadata, image);
  std::vector<Tensor> batch;
  size_t next = 0;
  for (const TensorType& type : metadata.outputs) {
    Tensor& tensor = batch.emplace_back(Tensor{type.element, type.shape});
    while (std::ssize(tensor.floats) < tensor.size()) tensor.floats.push_back(values[next++ % values.size()]);
  }
  FrameOutputs outputs{reader.outputs_of_picture(std::move(batch), 0), reader.framing_of_array()};
  outputs.framing.picture = {small_picture().width, small_picture().height};
  const Findings findings = reader.read(outputs);
  try {
    JsonValue::parse(reader.to_json("x.png", findings), "the results");
  } catch (const UserError& error) {
    SYSTOLA_CHECK(false, "{}", error.what());
  }
  reader.draw(small_picture().view(), outputs, findings);
}

}  // namespace systola
