#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace systola {

struct ImageSize {
  int width = 0;
  int height = 0;

  bool operator==(const ImageSize&) const = default;
};

/// The family of a model that finds objects. It says how a picture is fitted to the input, and what the outputs mean.
enum class Detector : uint8_t { None, Yolov5, Yolov8, Yolox, Boxes };

/// As the command line, Python and the .tmeta spell them.
std::vector<std::pair<std::string, Detector>> detector_names();
std::string to_string(Detector detector);

/// How a picture becomes an input: it is resized, cut to the input's size about its centre, and each 0 to 255 value
/// becomes (value - mean) * scale.
struct ImageOptions {
  /// What to resize to; a height of 0 gives the shorter side the width and keeps the proportions. By default, the
  /// input's size.
  std::optional<ImageSize> size;
  std::vector<double> mean;   ///< one value, or one for each channel; by default 0
  std::vector<double> scale;  ///< the same; by default 1/255, or 1 if the input holds integers
  bool bgr = false;           ///< blue comes first, as in OpenCV
  /// With one, the picture is letterboxed instead: all of it is kept, in its proportions, and grey fills the rest.
  Detector detector = Detector::None;

  bool operator==(const ImageOptions&) const = default;
};

}  // namespace systola
