#include "runtime/io/picture_input.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/io/resize.h"
#include "runtime/io/simd.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr int64_t kLongestSide = 1 << 24;

/// What the YOLO families are trained to find around a picture.
constexpr uint8_t kLetterboxGrey = 114;

bool is_channel_count(int64_t size) { return size == 1 || size == 3 || size == 4; }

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

/// YOLOX rounds the sides down and keeps the picture in the corner. The others round to even, as Python does, and
/// centre it.
Framing letterbox(ImageSize picture, ImageSize input, Detector detector) {
  const double ratio =
      std::min(static_cast<double>(input.width) / picture.width, static_cast<double>(input.height) / picture.height);
  const bool is_yolox = detector == Detector::Yolox;
  const auto side = [&](int length) {
    return std::max(1, static_cast<int>(is_yolox ? length * ratio : std::nearbyint(length * ratio)));
  };
  const ImageSize resized{side(picture.width), side(picture.height)};
  if (is_yolox) return {picture, resized, 0, 0, input};
  return {picture, resized, (input.width - resized.width) / 2, (input.height - resized.height) / 2, input};
}

void check_frame(const FrameView& frame) {
  if (frame.pixels == nullptr || frame.width < 1 || frame.height < 1 || !is_channel_count(frame.channels)) {
    refuse("the frame is {}x{} with {}; give one with pixels of 1, 3 or 4 channels", frame.width, frame.height,
           counted(frame.channels, "channel"));
  }
  if (frame.row_bytes != 0 && frame.row_bytes < static_cast<size_t>(frame.width) * frame.channels) {
    refuse("the frame's rows are {} bytes apart, which is too few for {} pixels of {}", frame.row_bytes, frame.width,
           counted(frame.channels, "channel"));
  }
}

}  // namespace

PictureInput::PictureInput(TensorType type, ImageOptions options)
    : type_(std::move(type)), options_(std::move(options)) {
  read_shape();
  if (options_.size && options_.detector != Detector::None) {
    refuse("a detector's picture is letterboxed to the input's size, so it takes no image size; leave that out");
  }
  const bool takes_reals = is_floating(type_.element);
  mean_ = per_channel(options_.mean, 0, channels_, "mean");
  scale_ = per_channel(options_.scale, takes_reals ? 1.0 / 255 : 1, channels_, "scale");
  values_.resize(channels_);
  for (int channel = 0; channel < channels_; ++channel) {
    for (int byte = 0; byte < 256; ++byte) {
      const double value = (byte - mean_[channel]) * scale_[channel];
      values_[colour_of(channel)][byte] = static_cast<float>(takes_reals ? value : std::round(value));
    }
  }
}

void PictureInput::read_shape() {
  const Shape& shape = type_.shape;
  const int64_t side = shape.size() == 2 ? std::llround(std::sqrt(shape[1])) : 0;
  Shape planes;  // channels, height and width
  if (shape.size() == 4 && is_channel_count(shape[1])) {
    planes = {shape[1], shape[2], shape[3]};
  } else if (shape.size() == 4 && is_channel_count(shape[3])) {
    planes = {shape[3], shape[1], shape[2]};
    has_channels_first_ = false;
  } else if (shape.size() == 3 && shape[0] == 1) {
    planes = shape;
  } else if (shape.size() == 2 && side * side == shape[1]) {
    planes = {1, side, side};
  }
  if (planes.empty() || std::ranges::min(planes) < 1 || std::ranges::max(planes) > kLongestSide) {
    refuse("input \"{}\" has shape {}, which is no picture of 1, 3 or 4 channels; give a .npy file",
           printable(type_.name), to_string(shape));
  }
  channels_ = static_cast<int>(planes[0]);
  size_ = {static_cast<int>(planes[2]), static_cast<int>(planes[1])};
}

Framing PictureInput::place(ImageSize picture) const {
  if (options_.detector != Detector::None) return letterbox(picture, size_, options_.detector);
  const ImageSize wanted = options_.size.value_or(size_);
  int64_t width = wanted.width;
  int64_t height = wanted.height;
  if (wanted.height == 0) {
    const int64_t shorter = std::min(picture.width, picture.height);
    height = int64_t{wanted.width} * picture.height / shorter;
    width = int64_t{wanted.width} * picture.width / shorter;
  }
  if (width < size_.width || height < size_.height) {
    refuse("the picture is resized to {}x{}, less than the input's {}x{}; give a larger size", width, height,
           size_.width, size_.height);
  }
  if (std::max(width, height) > kLongestSide) refuse("a picture cannot be resized to {}x{}", width, height);
  const ImageSize resized{static_cast<int>(width), static_cast<int>(height)};
  return {picture, resized, (size_.width - resized.width) / 2, (size_.height - resized.height) / 2, size_};
}

Framing PictureInput::fit(const FrameView& frame, Picture& fitted) const {
  check_frame(frame);
  if (frame.channels != channels_) return fit(copy_frame(frame, channels_).view(), fitted);
  const Framing framing = place({frame.width, frame.height});
  fitted.width = size_.width;
  fitted.height = size_.height;
  fitted.channels = channels_;
  fitted.pixels.assign(static_cast<size_t>(size_.width) * size_.height * channels_, kLetterboxGrey);
  // Each is what its kind of model is usually trained with.
  const Resampling resampling = options_.detector == Detector::None ? Resampling::Averaging : Resampling::Bilinear;
  resize_onto(frame, framing, resampling, fitted);
  if (frame.bgr && channels_ >= 3) swap_red_and_blue(fitted.pixels, channels_);
  return framing;
}

Tensor PictureInput::to_tensor(const Picture& fitted) const {
  Tensor tensor{ElementType::Float32, type_.shape};
  tensor.shape[0] = 1;
  tensor.floats.resize(fitted.pixels.size());
  const int64_t pixels = int64_t{size_.width} * size_.height;
  const int64_t step = has_channels_first_ ? 1 : channels_;
  for (int colour = 0; colour < channels_; ++colour) {
    float* to = &tensor.floats[element_of(0, colour)];
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      to[pixel * step] = values_[colour][fitted.pixels[pixel * channels_ + colour]];
    }
  }
  return tensor;
}

}  // namespace systola
