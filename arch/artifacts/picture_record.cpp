#include "arch/artifacts/picture_record.h"

#include <algorithm>
#include <limits>

#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

std::string print_reals(const std::vector<double>& values) {
  return json_array(values, [](double value) { return fmt::format("{}", value); });
}

std::string print_image(const ImageOptions& image) {
  const std::string size = image.size ? fmt::format(R"("size": [{},{}], )", image.size->width, image.size->height) : "";
  return fmt::format(R"({{{}"mean": {}, "scale": {}, "bgr": {}, "detect": "{}"}})", size, print_reals(image.mean),
                     print_reals(image.scale), image.bgr, to_string(image.detector));
}

ImageOptions image_from_json(const JsonValue& value) {
  ImageOptions image;
  if (value.has("size")) {
    constexpr int kLargest = std::numeric_limits<int>::max();
    const std::vector<JsonValue> sides = value["size"].items();
    if (sides.size() != 2) value["size"].reject("must be a width and a height");
    image.size = {static_cast<int>(sides[0].integer(1, kLargest)), static_cast<int>(sides[1].integer(0, kLargest))};
  }
  for (const JsonValue& item : value["mean"].items()) image.mean.push_back(item.real());
  for (const JsonValue& item : value["scale"].items()) image.scale.push_back(item.real());
  image.bgr = value["bgr"].boolean();
  const std::string word = value["detect"].text();
  for (const auto& [name, detector] : detector_names()) {
    image.detector = detector;
    if (name == word) return image;
  }
  value["detect"].reject(fmt::format("is \"{}\", which is no family of detectors", printable(word)));
}

}  // namespace

std::vector<std::pair<std::string, Detector>> detector_names() {
  return {{"yolov5", Detector::Yolov5},
          {"yolov8", Detector::Yolov8},
          {"yolox", Detector::Yolox},
          {"boxes", Detector::Boxes},
          {"none", Detector::None}};
}

std::string to_string(Detector detector) {
  const auto names = detector_names();
  return std::ranges::find(names, detector, &std::pair<std::string, Detector>::second)->first;
}

std::string print_picture_record(const Metadata& metadata) {
  std::string text;
  if (metadata.image != ImageOptions{}) text += fmt::format("\n  \"image\": {},", print_image(metadata.image));
  if (!metadata.class_names.empty()) {
    text += fmt::format("\n  \"class_names\": {},", json_array(metadata.class_names, json_quote));
  }
  return text;
}

void parse_picture_record(const JsonValue& root, Metadata& metadata) {
  if (root.has("image")) metadata.image = image_from_json(root["image"]);
  if (!root.has("class_names")) return;
  for (const JsonValue& name : root["class_names"].items()) metadata.class_names.push_back(name.text());
}

}  // namespace systola
