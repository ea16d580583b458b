#include "runtime/image.h"

#include <array>
#include <fstream>
#include <set>

#include "runtime/io/picture_input.h"
#include "support/files.h"

namespace systola {

ImageOptions ImageRequest::over(ImageOptions kept) const {
  // A size and a detector are two ways to fit a picture, so asking for one ends the other.
  if (size || detector.value_or(Detector::None) != Detector::None) kept.size = size;
  if (size || detector) kept.detector = detector.value_or(Detector::None);
  if (!mean.empty()) kept.mean = mean;
  if (!scale.empty()) kept.scale = scale;
  kept.bgr = bgr.value_or(kept.bgr);
  return kept;
}

bool is_image_file(const std::filesystem::path& path) {
  static const std::set<std::string> extensions = {".bmp", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"};
  return extensions.contains(extension_of(path));
}

bool holds_picture(const std::filesystem::path& path) {
  if (is_image_file(path)) return true;
  // Looking into a pipe would use up its bytes.
  std::error_code error;
  if (!is_regular_file(path, error)) return false;
  std::array<char, 32> head{};
  std::ifstream file(path, std::ios::binary);
  file.read(head.data(), head.size());
  return starts_as_picture(bytes_of({head.data(), static_cast<size_t>(file.gcount())}));
}

Tensor decode_image(std::span<const uint8_t> bytes, const TensorType& type, const ImageOptions& options,
                    const std::string& origin) {
  const PictureInput input(type, options);
  Picture fitted;
  input.fit(decode_picture(bytes, input.channels(), origin).view(), fitted);
  return input.to_tensor(fitted);
}

}  // namespace systola
