#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/tensor.h"

namespace systola {

struct ImageSize {
  int width = 0;
  int height = 0;
};

/// How a picture becomes an input: it is resized, cut to the input's size about its centre, and each 0 to 255 value
/// becomes (value - mean) * scale.
struct ImageOptions {
  /// What to resize to; a height of 0 gives the shorter side the width and keeps the proportions. By default, the
  /// input's size.
  std::optional<ImageSize> size;
  std::vector<double> mean;   ///< one value, or one for each channel; by default 0
  std::vector<double> scale;  ///< the same; by default 1/255, or 1 if the input holds integers
  bool bgr = false;           ///< blue comes first, as in OpenCV
};

/// Whether the extension is that of a PNG or JPEG.
bool is_image_file(const std::filesystem::path& path);

/// A PNG or JPEG as one picture of an input of that type, which may have its 1, 3 or 4 channels first or last.
/// `origin` names the bytes in refusals.
Tensor decode_image(std::span<const uint8_t> bytes, const TensorType& type, const ImageOptions& options,
                    const std::string& origin);

}  // namespace systola
