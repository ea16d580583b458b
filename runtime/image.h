#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "arch/image_options.h"
#include "graph/tensor.h"

namespace systola {

/// The options that are given for one use of a model. Those that are left out stay as the model was compiled.
struct ImageRequest {
  std::optional<ImageSize> size;
  std::vector<double> mean;
  std::vector<double> scale;
  std::optional<bool> bgr;
  std::optional<Detector> detector;

  ImageOptions over(ImageOptions kept) const;
};

/// Whether the extension is that of a PNG, JPEG, BMP, WebP or TIFF.
bool is_image_file(const std::filesystem::path& path);

/// Whether the file's name or its first bytes say that it is one of those.
bool holds_picture(const std::filesystem::path& path);

/// Such a file as one picture of an input of that type, which may have its 1, 3 or 4 channels first or last.
/// `origin` names the bytes in refusals.
Tensor decode_image(std::span<const uint8_t> bytes, const TensorType& type, const ImageOptions& options,
                    const std::string& origin);

}  // namespace systola
