#pragma once

// Tensors that have rows and columns, as masks and as pictures.

#include <cstdint>
#include <optional>

#include "runtime/findings.h"
#include "runtime/io/picture_input.h"

namespace systola {

/// How one picture's share of a tensor holds its channels.
struct Planes {
  int64_t channels = 1;
  int64_t height = 0;
  int64_t width = 0;
  bool has_channels_first = true;

  double at(const Tensor& tensor, int64_t pixel, int64_t channel) const {
    return tensor.at(has_channels_first ? channel * height * width + pixel : pixel * channels + channel);
  }

  /// The first channel at a point of the input, which the planes span. Bilinear.
  double sample(const Tensor& tensor, ImageSize input, double x, double y) const;
};

/// Of an output, whose first axis is the batch. Nothing if it has no rows and columns. The proportions of the input
/// tell whether the channels come first or last; where they do not, the output is taken to be like the input.
std::optional<Planes> planes_of(const Shape& shape, const PictureInput& input);

/// Whether the output is better drawn as a mask than as a picture.
bool is_mask(const Tensor& output, const Planes& planes, const PictureInput& input);

/// Tints the pixels of every class but the first, which is the background. One channel of reals is a probability or a
/// logit, one of integers is the class, and several are the classes' scores.
void draw_mask(Picture& picture, const Tensor& output, const Planes& planes, const PictureInput& input,
               const Framing& framing);

/// In RGB. It undoes the input's mean and scale if that gives about 0 to 255, and otherwise stretches the values to
/// that.
Picture to_picture(const Tensor& output, const Planes& planes, const PictureInput& input);

}  // namespace systola
