#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "runtime/frame.h"
#include "support/integers.h"

namespace systola {

/// Rows of pixels from the top, a byte for each channel.
struct Picture {
  int width = 0;
  int height = 0;
  int channels = 0;
  Bytes pixels;

  FrameView view() const { return {pixels.data(), width, height, channels}; }
};

/// Whether a file begins as a PNG, JPEG, BMP, WebP or TIFF does. Its first 32 bytes are enough to tell.
bool starts_as_picture(std::span<const uint8_t> bytes);

/// One of those as grey, RGB or RGBA, turned upright as its Exif data asks. `origin` names the bytes in refusals.
Picture decode_picture(std::span<const uint8_t> bytes, int channels, const std::string& origin);
Picture read_picture(const std::filesystem::path& path, int channels);

/// Refuses a name that does not end as a PNG's, a JPEG's or a BMP's.
void check_picture_name(const std::filesystem::path& path);

/// In the format that the name asks for.
Bytes encode_picture(const Picture& picture, const std::filesystem::path& path);

/// A copy as grey, RGB or RGBA. Grey is the luma of ITU-R BT.601, as in JPEG.
Picture copy_frame(const FrameView& frame, int channels);

/// Bilinear, and averaging when it shrinks, as Pillow does.
Picture resize_picture(Picture picture, int width, int height);

}  // namespace systola
