#pragma once

// What a model's outputs say of a picture: objects, classes, a mask, or another picture.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "arch/metadata.h"
#include "runtime/frame.h"
#include "runtime/io/picture.h"

namespace systola {

/// An object in a picture, or one of the classes that the whole picture may be of.
struct Sighting {
  int64_t class_index = 0;
  std::string name;
  float score = 0;
  std::array<double, 4> box{};  ///< of an object: left, top, right and bottom, in the picture's own pixels
  /// From a model that segments: a plane that spans the model's input, and is above zero on the object.
  Tensor mask_scores;
};

struct Findings {
  std::vector<Sighting> objects;  ///< of a detector, best first
  std::vector<Sighting> classes;  ///< of a classifier, best first
};

/// How to draw an output that has rows and columns.
enum class DrawAs : uint8_t { Auto, Mask, Picture };

inline std::vector<std::pair<std::string, DrawAs>> draw_as_names() {
  return {{"auto", DrawAs::Auto}, {"mask", DrawAs::Mask}, {"picture", DrawAs::Picture}};
}

struct FindingOptions {
  std::optional<double> score;  ///< an object must score more than this; by default 0.25
  /// Of two boxes of one class whose intersection over union is more than this, the worse is dropped. By default 0.7
  /// for YOLOv8, 0.45 for the other heads, and no limit for a model that ends in boxes.
  std::optional<double> iou;
  int top = 5;                           ///< how many classes a classifier gives
  std::vector<std::string> class_names;  ///< by default the model's own
  DrawAs draw_as = DrawAs::Auto;
};

/// Reads the outputs that a model gives for one picture. Several threads may use it at once.
class OutputReader {
 public:
  /// `image` says how the picture became the first input, and whether the model is a detector. Refuses outputs that
  /// are not that detector's.
  OutputReader(const Metadata& metadata, const ImageOptions& image, FindingOptions options = {});

  bool detects() const;
  bool classifies() const;

  /// Refuses a model that neither detects nor classifies.
  void check_has_findings() const;

  /// Refuses a model whose outputs cannot be drawn.
  void check_can_draw() const;

  /// The outputs of one of the pictures of a batch.
  std::vector<Tensor> outputs_of_picture(std::vector<Tensor> batch, int64_t picture) const;

  /// An array that was given as the first input, as the picture that it stands for.
  Framing framing_of_array() const;
  Picture picture_of_array(const Tensor& input, int64_t picture) const;

  /// Empty for a model that neither detects nor classifies.
  Findings read(const FrameOutputs& outputs) const;

  /// In RGB: the picture with its boxes, its masks or its class, or else the picture that the first output is.
  Picture draw(const FrameView& picture, const FrameOutputs& outputs, const Findings& findings) const;

  /// A JSON object with the file, and its objects or classes.
  std::string to_json(const std::string& file, const Findings& findings) const;

 private:
  struct Model;

  std::shared_ptr<const Model> model_;
};

/// A line for the picture, and one for each object.
std::string print_objects(const std::string& title, const std::vector<Sighting>& objects);

/// One channel, which is 1 on an object that has `mask_scores` and 0 elsewhere.
Picture mask_of(const Sighting& object, const Framing& framing);

}  // namespace systola
