#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "arch/image_options.h"
#include "graph/tensor.h"

namespace systola {

/// A picture in the caller's memory, such as a camera's buffer: rows from the top, and a byte for each channel.
struct FrameView {
  const uint8_t* pixels = nullptr;
  int width = 0;
  int height = 0;
  int channels = 3;      ///< grey, RGB or RGBA
  size_t row_bytes = 0;  ///< from one row to the next; 0 if there is no gap between them
  bool bgr = false;      ///< blue comes first, as in OpenCV

  const uint8_t* row(size_t y) const {
    return pixels + y * (row_bytes != 0 ? row_bytes : static_cast<size_t>(width) * channels);
  }
};

/// Where a picture lies in the input that was made of it.
struct Framing {
  ImageSize picture;
  ImageSize resized;
  int left = 0;  ///< of the resized picture, in the input; negative if its edge is cut off
  int top = 0;
  ImageSize input;

  double picture_x(double input_x) const { return (input_x - left) * picture.width / resized.width; }
  double picture_y(double input_y) const { return (input_y - top) * picture.height / resized.height; }
  double input_x(double picture_x) const { return picture_x * resized.width / picture.width + left; }
  double input_y(double picture_y) const { return picture_y * resized.height / picture.height + top; }
};

/// What a model made of one picture.
struct FrameOutputs {
  std::vector<Tensor> tensors;
  Framing framing;
};

}  // namespace systola
