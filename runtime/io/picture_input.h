#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "arch/image_options.h"
#include "graph/tensor.h"
#include "runtime/frame.h"
#include "runtime/io/picture.h"

namespace systola {

/// A model's input that holds pictures, and the way from a picture to it. A picture is first *fitted*: given the
/// input's size and channels, with red first. Each byte of that then becomes one element.
class PictureInput {
 public:
  /// Refuses a type that holds no picture, and options that do not suit it.
  PictureInput(TensorType type, ImageOptions options);

  const ImageOptions& options() const { return options_; }
  ImageSize size() const { return size_; }
  int channels() const { return channels_; }
  bool has_channels_first() const { return has_channels_first_; }

  /// Refuses a picture that --image-size makes smaller than the input.
  Framing place(ImageSize picture) const;

  /// Reuses the memory of `fitted`.
  Framing fit(const FrameView& frame, Picture& fitted) const;

  /// A float32 tensor with a first axis of one.
  Tensor to_tensor(const Picture& fitted) const;

  /// What each byte of one of a fitted picture's channels becomes.
  const std::array<float, 256>& values_of(int colour) const { return values_[colour]; }

  /// Which of a fitted picture's channels one of the input's holds, and also the reverse.
  int colour_of(int channel) const { return options_.bgr && channels_ >= 3 && channel < 3 ? 2 - channel : channel; }

  /// The index in the tensor of a byte of a fitted picture.
  int64_t element_of(int64_t pixel, int colour) const {
    const int channel = colour_of(colour);
    return has_channels_first_ ? channel * int64_t{size_.width} * size_.height + pixel : pixel * channels_ + channel;
  }

  /// The 0 to 255 value that becomes `value` in one of the input's channels.
  double byte_of(double value, int channel) const { return value / scale_[channel] + mean_[channel]; }

 private:
  void read_shape();

  TensorType type_;
  ImageOptions options_;
  ImageSize size_;
  int channels_ = 1;
  bool has_channels_first_ = true;
  std::vector<double> mean_;
  std::vector<double> scale_;
  std::vector<std::array<float, 256>> values_;
};

}  // namespace systola
