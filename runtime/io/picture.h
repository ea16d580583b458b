#pragma once

#include <span>
#include <string>

#include "support/integers.h"

namespace systola {

/// Rows of pixels from the top, a byte for each channel.
struct Picture {
  int width = 0;
  int height = 0;
  int channels = 0;
  Bytes pixels;
};

/// A PNG or JPEG as grey, RGB or RGBA, turned upright as its Exif data asks. `origin` names the bytes in refusals.
Picture decode_picture(std::span<const uint8_t> bytes, int channels, const std::string& origin);

/// Bilinear, and averaging when it shrinks, as Pillow does.
Picture resize_picture(Picture picture, int width, int height);

}  // namespace systola
