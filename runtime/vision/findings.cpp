#include "runtime/findings.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/run_time_sizes.h"
#include "runtime/batch.h"
#include "runtime/io/codecs.h"
#include "runtime/session/classes.h"
#include "runtime/vision/canvas.h"
#include "runtime/vision/heads.h"
#include "runtime/vision/planes.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/json.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr double kDefaultScore = 0.25;

/// As each family's own tools have it.
double default_iou(Detector detector) {
  if (detector == Detector::Boxes) return 1;
  return detector == Detector::Yolov8 ? 0.7 : 0.45;
}

Tensor mix_prototypes(const Tensor& prototypes, const std::vector<float>& weights) {
  Tensor mask{ElementType::Float32, {prototypes.shape[2], prototypes.shape[3]}};
  mask.floats.resize(mask.size());
  const float* from = prototypes.floats.data();
  for (const float weight : weights) {
    for (float& value : mask.floats) value += weight * *from++;
  }
  return mask;
}

/// Calls `visit` with the index of each of the picture's pixels that lies on the object.
template <typename Visit>
void for_each_masked_pixel(const Sighting& object, const Framing& framing, Visit visit) {
  if (object.mask_scores.floats.empty()) return;
  const Planes planes{1, object.mask_scores.shape[0], object.mask_scores.shape[1]};
  for (int64_t y = std::llround(object.box[1]); y < std::llround(object.box[3]); ++y) {
    const double input_y = framing.input_y(static_cast<double>(y) + 0.5);
    for (int64_t x = std::llround(object.box[0]); x < std::llround(object.box[2]); ++x) {
      const double input_x = framing.input_x(static_cast<double>(x) + 0.5);
      if (planes.sample(object.mask_scores, framing.input, input_x, input_y) > 0) visit(y * framing.picture.width + x);
    }
  }
}

std::string sighting_to_json(const Sighting& sighting, bool has_box) {
  const std::string score = std::isfinite(sighting.score) ? fmt::format("{}", sighting.score) : "null";
  const std::string box = json_array(
      sighting.box, [](double side) { return fmt::format("{:.3f}", side); }, ", ");
  return fmt::format("\n    {{\"class\": {}, \"name\": {}, \"score\": {}{}}}", sighting.class_index,
                     json_quote(sighting.name), score, has_box ? ", \"box\": " + box : "");
}

}  // namespace

struct OutputReader::Model {
  Model(const Metadata& metadata, ImageOptions given_image, FindingOptions given_options)
      : input_type(metadata.inputs.empty() ? TensorType() : metadata.inputs[0]),
        outputs(metadata.outputs),
        batch(input_type.shape.empty() ? 1 : std::max<int64_t>(input_type.shape[0], 1)),
        image(std::move(given_image)),
        options(std::move(given_options)) {
    for (const TensorType& type : outputs) {
      if (batch == 1 || (!type.shape.empty() && type.shape[0] == batch)) continue;
      refuse("output \"{}\" {} does not keep the {} pictures of a batch apart; compile with -i \"[1]\"",
             printable(type.name), to_string(type.shape), batch);
    }
    if (options.class_names.empty()) options.class_names = metadata.class_names;
    if (image.detector != Detector::None) {
      find_head();
    } else if (!outputs.empty() && !has_run_time_size(outputs[0].shape)) {
      const int64_t scores = element_count(outputs[0].shape) / batch;
      classifies = scores == 1 || scores == class_count(outputs[0].shape);
      const bool is_class = scores == 1 && !is_floating(outputs[0].element);
      if (!is_class && std::ssize(options.class_names) != scores) options.class_names.clear();
    }
  }

  void find_head() {
    const ImageSize size = input().size();
    head = image.detector == Detector::Boxes ? box_head(outputs, size) : grid_head(image.detector, outputs, size);
    const int64_t names = std::ssize(options.class_names);
    if (names == 0 || head->classes.value_or(names) == names) return;
    refuse(
        "--detect {} finds scores for {} classes in {}, but there are names for {}; check the family, or give one name "
        "for each class with --labels",
        to_string(image.detector), *head->classes, list_outputs(outputs), names);
  }

  PictureInput input() const { return {input_type, image}; }

  Sighting sighting(int64_t index, float score) const {
    const bool is_named = index >= 0 && index < std::ssize(options.class_names);
    return {index, is_named ? options.class_names[index] : fmt::format("class {}", index), score};
  }

  std::vector<Sighting> objects(const FrameOutputs& found) const {
    const Framing& framing = found.framing;
    const auto threshold = static_cast<float>(options.score.value_or(kDefaultScore));
    const double iou = options.iou.value_or(default_iou(image.detector));
    std::vector<Sighting> objects;
    for (const Candidate& candidate : suppress_overlaps(head->decode(found.tensors, threshold), iou)) {
      Sighting& object = objects.emplace_back(sighting(candidate.class_index, candidate.score));
      for (const int side : {0, 2}) {
        object.box[side] = std::clamp<double>(framing.picture_x(candidate.box[side]), 0, framing.picture.width);
        object.box[side + 1] =
            std::clamp<double>(framing.picture_y(candidate.box[side + 1]), 0, framing.picture.height);
      }
      if (head->prototypes)
        object.mask_scores = mix_prototypes(found.tensors[*head->prototypes], candidate.mask_weights);
    }
    return objects;
  }

  std::vector<Sighting> classes(const Tensor& output) const {
    if (output.size() == 1 && !is_floating(output.element)) return {sighting(output.integers[0], 1)};
    const std::vector<float> scores = conform(output, {"", ElementType::Float32, output.shape}).floats;
    std::vector<Sighting> classes;
    for (const int64_t index : top_classes(scores, options.top)) classes.push_back(sighting(index, scores[index]));
    return classes;
  }

  Planes output_planes() const {
    const std::optional<Planes> planes = outputs.empty() ? std::nullopt : planes_of(outputs[0].shape, input());
    if (planes) return *planes;
    refuse("the model has {}, which is no picture, mask or list of classes; a detector needs --detect",
           list_outputs(outputs));
  }

  TensorType input_type;
  std::vector<TensorType> outputs;
  int64_t batch;
  ImageOptions image;
  FindingOptions options;
  std::optional<Head> head;
  bool classifies = false;
};

OutputReader::OutputReader(const Metadata& metadata, const ImageOptions& image, FindingOptions options)
    : model_(std::make_shared<const Model>(metadata, image, std::move(options))) {}

bool OutputReader::detects() const { return model_->head.has_value(); }

bool OutputReader::classifies() const { return model_->classifies; }

void OutputReader::check_has_findings() const {
  if (detects() || classifies()) return;
  refuse("the model has {}, which is no list of classes; a detector needs --detect", list_outputs(model_->outputs));
}

void OutputReader::check_can_draw() const {
  model_->input();
  if (!detects() && !classifies()) model_->output_planes();
}

std::vector<Tensor> OutputReader::outputs_of_picture(std::vector<Tensor> batch, int64_t picture) const {
  if (model_->batch == 1) return batch;
  std::vector<TensorType> types;
  types.reserve(batch.size());
  for (const Tensor& tensor : batch) types.push_back({"", tensor.element, tensor.shape});
  for (TensorType& type : types) type.shape[0] = 1;
  return select_run(batch, types, picture);
}

Framing OutputReader::framing_of_array() const {
  const ImageSize size = model_->input().size();
  return {size, size, 0, 0, size};
}

Picture OutputReader::picture_of_array(const Tensor& input, int64_t picture) const {
  const PictureInput layout = model_->input();
  const ImageSize size = layout.size();
  const Planes planes{layout.channels(), size.height, size.width, layout.has_channels_first()};
  return to_picture(outputs_of_picture({input}, picture)[0], planes, layout);
}

Findings OutputReader::read(const FrameOutputs& outputs) const {
  if (detects()) return {model_->objects(outputs)};
  return {{}, classifies() ? model_->classes(outputs.tensors.at(0)) : std::vector<Sighting>()};
}

Picture OutputReader::draw(const FrameView& picture, const FrameOutputs& outputs, const Findings& findings) const {
  const Framing& framing = outputs.framing;
  if (framing.picture != ImageSize{picture.width, picture.height}) {
    refuse("the picture to draw on is {}x{}, but the model was given one of {}x{}", picture.width, picture.height,
           framing.picture.width, framing.picture.height);
  }
  Picture canvas = copy_frame(picture, 3);
  if (!detects() && !classifies()) {
    const PictureInput input = model_->input();
    const Planes planes = model_->output_planes();
    const Tensor& output = outputs.tensors.at(0);
    const DrawAs style = model_->options.draw_as;
    if (style == DrawAs::Picture || (style == DrawAs::Auto && !is_mask(output, planes, input))) {
      return to_picture(output, planes, input);
    }
    draw_mask(canvas, output, planes, input, framing);
  }
  for (const Sighting& object : findings.objects) {
    for_each_masked_pixel(object, framing, [&](int64_t pixel) { tint(canvas, pixel, object.class_index); });
  }
  // The best object's marks come last, so that none hides them.
  std::for_each(findings.objects.rbegin(), findings.objects.rend(), [&](const Sighting& object) {
    draw_box(canvas, object);
    draw_label(canvas, object);
  });
  if (!findings.classes.empty()) draw_label(canvas, findings.classes[0]);
  return canvas;
}

std::string OutputReader::to_json(const std::string& file, const Findings& findings) const {
  const auto print = [&](const Sighting& sighting) { return sighting_to_json(sighting, detects()); };
  return fmt::format(R"({{"file": {}, "{}": {}}})", json_quote(file), detects() ? "objects" : "classes",
                     json_array(detects() ? findings.objects : findings.classes, print));
}

std::string print_objects(const std::string& title, const std::vector<Sighting>& objects) {
  std::string text = fmt::format("{}: {}\n", escaped(title), counted(std::ssize(objects), "object"));
  for (const Sighting& object : objects) {
    text += fmt::format("  {} ({:.3f}) at [{:.0f}, {:.0f}, {:.0f}, {:.0f}]\n", printable(object.name), object.score,
                        object.box[0], object.box[1], object.box[2], object.box[3]);
  }
  return text;
}

Picture mask_of(const Sighting& object, const Framing& framing) {
  Picture mask = blank_picture(framing.picture.width, framing.picture.height, 1, "the mask");
  for_each_masked_pixel(object, framing, [&](int64_t pixel) { mask.pixels[pixel] = 1; });
  return mask;
}

}  // namespace systola
