#include "runtime/image.h"

#include <algorithm>
#include <cmath>

#include "runtime/io/picture.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr int64_t kLongestSide = 1 << 24;

/// How an input holds one picture.
struct Frame {
  int64_t channels = 1;
  int64_t height = 0;
  int64_t width = 0;
  bool channels_first = true;
};

Frame frame_of(const TensorType& type) {
  const Shape& shape = type.shape;
  const auto is_channels = [](int64_t size) { return size == 1 || size == 3 || size == 4; };
  if (shape.size() == 4 && is_channels(shape[1])) return {shape[1], shape[2], shape[3], true};
  if (shape.size() == 4 && is_channels(shape[3])) return {shape[3], shape[1], shape[2], false};
  if (shape.size() == 3 && shape[0] == 1) return {1, shape[1], shape[2]};
  if (shape.size() == 2) {
    const int64_t side = std::llround(std::sqrt(shape[1]));
    if (side * side == shape[1]) return {1, side, side};
  }
  refuse("input \"{}\" has shape {}, which is no picture of 1, 3 or 4 channels; give a .npy file", printable(type.name),
         to_string(shape));
}

Picture resized_for(Picture picture, const Frame& frame, const std::optional<ImageSize>& size) {
  int64_t width = size ? size->width : frame.width;
  int64_t height = size ? size->height : frame.height;
  if (size && size->height == 0) {
    const int64_t shorter = std::min(picture.width, picture.height);
    height = int64_t{size->width} * picture.height / shorter;
    width = int64_t{size->width} * picture.width / shorter;
  }
  if (width < frame.width || height < frame.height) {
    refuse("the picture is resized to {}x{}, less than the input's {}x{}; give a larger size", width, height,
           frame.width, frame.height);
  }
  if (std::min(width, height) < 1 || std::max(width, height) > kLongestSide) {
    refuse("a picture cannot be resized to {}x{}", width, height);
  }
  return resize_picture(std::move(picture), static_cast<int>(width), static_cast<int>(height));
}

std::vector<double> per_channel(const std::vector<double>& given, double otherwise, int64_t channels,
                                std::string_view what) {
  if (std::ssize(given) == channels) return given;
  if (given.size() > 1) {
    refuse("the image {} has {} values, but the input has {}; give one value, or one for each", what, given.size(),
           counted(channels, "channel"));
  }
  std::vector<double> repeated(channels, given.empty() ? otherwise : given[0]);
  return repeated;
}

}  // namespace

bool is_image_file(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

Tensor decode_image(std::span<const uint8_t> bytes, const TensorType& type, const ImageOptions& options,
                    const std::string& origin) {
  const Frame frame = frame_of(type);
  const bool takes_reals = is_floating(type.element);
  const std::vector<double> mean = per_channel(options.mean, 0, frame.channels, "mean");
  const std::vector<double> scale = per_channel(options.scale, takes_reals ? 1.0 / 255 : 1, frame.channels, "scale");
  const Picture picture =
      resized_for(decode_picture(bytes, static_cast<int>(frame.channels), origin), frame, options.size);

  Tensor tensor{ElementType::Float32, type.shape};
  tensor.shape[0] = 1;
  tensor.floats.resize(tensor.size());
  const int64_t top = (picture.height - frame.height) / 2;
  const int64_t left = (picture.width - frame.width) / 2;
  const int64_t pixels = frame.height * frame.width;
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    const int64_t source = (top + pixel / frame.width) * picture.width + left + pixel % frame.width;
    for (int64_t channel = 0; channel < frame.channels; ++channel) {
      const int64_t colour = options.bgr && frame.channels >= 3 && channel < 3 ? 2 - channel : channel;
      const double value = (picture.pixels[source * frame.channels + colour] - mean[channel]) * scale[channel];
      tensor.floats[frame.channels_first ? channel * pixels + pixel : pixel * frame.channels + channel] =
          static_cast<float>(takes_reals ? value : std::round(value));
    }
  }
  return tensor;
}

}  // namespace systola
