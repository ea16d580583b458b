#include "runtime/io/picture.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <memory>
#include <new>
#include <string_view>
#include <utility>

#include "runtime/io/codecs.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr int64_t kMostPixels = int64_t{1} << 27;

StoredPicture decode_by_content(std::span<const uint8_t> bytes, int channels, const std::string& origin) {
  if (text_of(bytes).starts_with("\xff\xd8")) return decode_jpeg(bytes, channels, origin);
  if (text_of(bytes).starts_with("\x89PNG")) return decode_png(bytes, channels, origin);
  refuse("{} is damaged, or is not a PNG or JPEG picture; save it as one again", origin);
}

/// From RGB or RGBA. Grey is the luma of ITU-R BT.601, as in JPEG.
Picture with_channels(Picture stored, int channels) {
  if (stored.channels == channels) return stored;
  Picture picture{stored.width, stored.height, channels, Bytes(stored.pixels.size() / stored.channels * channels, 255)};
  const uint8_t* from = stored.pixels.data();
  for (auto to = picture.pixels.begin(); to != picture.pixels.end(); to += channels, from += stored.channels) {
    if (channels == 1) {
      *to = (77 * from[0] + 150 * from[1] + 29 * from[2]) >> 8;
    } else {
      std::copy_n(from, 3, to);
    }
  }
  return picture;
}

/// Cameras store pixels as the sensor saw them, and one of eight orientations in Exif's first directory.
int exif_orientation(const Bytes& exif) {
  if (exif.empty()) return 1;
  const std::string named = std::string("Exif\0\0", 6).append(text_of(exif));
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(bytes_of(named).data(), named.size()), exif_data_unref);
  if (!data) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  return entry != nullptr && entry->size >= 2 ? exif_get_short(entry->data, order) : 1;
}

Picture upright(Picture stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const bool transposed = orientation >= 5;
  const bool mirror_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool mirror_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Picture turned = stored;
  if (transposed) std::swap(turned.width, turned.height);
  auto next = turned.pixels.begin();
  for (int64_t y = 0; y < turned.height; ++y) {
    for (int64_t x = 0; x < turned.width; ++x) {
      int64_t column = transposed ? y : x;
      int64_t row = transposed ? x : y;
      if (mirror_x) column = stored.width - 1 - column;
      if (mirror_y) row = stored.height - 1 - row;
      next = std::copy_n(&stored.pixels[(row * stored.width + column) * stored.channels], stored.channels, next);
    }
  }
  return turned;
}

}  // namespace

Picture blank_picture(int64_t width, int64_t height, int channels, const std::string& what) {
  if (width * height > kMostPixels) {
    refuse("{} is {}x{}, more than the {} pixels that a picture may have", what, width, height,
           with_commas(kMostPixels));
  }
  return {static_cast<int>(width), static_cast<int>(height), channels, Bytes(width * height * channels)};
}

Picture decode_picture(std::span<const uint8_t> bytes, int channels, const std::string& origin) {
  SYSTOLA_CHECK(channels == 1 || channels == 3 || channels == 4, "a picture cannot have {} channels", channels);
  StoredPicture stored = decode_by_content(bytes, channels, origin);
  return upright(with_channels(std::move(stored.picture), channels), exif_orientation(stored.exif));
}

}  // namespace systola
