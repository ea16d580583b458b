#pragma once

// One function for each format of picture, over that format's library. Each refuses a file that is damaged or cut
// short. `origin` names the bytes in refusals.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "runtime/io/picture.h"

namespace systola {

/// A picture as its file holds it.
struct StoredPicture {
  Picture picture;  ///< grey, RGB or RGBA: the channels that were asked for, or others if the library cannot give them
  Bytes exif;       ///< from its TIFF header on; empty if there is none
  int orientation = 1;  ///< as Exif numbers them, for a format that gives it without Exif data
};

/// What comes before the TIFF header of Exif data, in some formats.
constexpr std::string_view kExifName("Exif\0\0", 6);

StoredPicture decode_jpeg(std::span<const uint8_t> bytes, int channels, const std::string& origin);
StoredPicture decode_png(std::span<const uint8_t> bytes, int channels, const std::string& origin);
StoredPicture decode_bmp(std::span<const uint8_t> bytes, int channels, const std::string& origin);
StoredPicture decode_tiff(std::span<const uint8_t> bytes, int channels, const std::string& origin);
StoredPicture decode_webp(std::span<const uint8_t> bytes, int channels, const std::string& origin);

/// Refuses a size that would exhaust the memory. `what` names the picture.
Picture blank_picture(int64_t width, int64_t height, int channels, const std::string& what);

}  // namespace systola
