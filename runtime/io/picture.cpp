#include "runtime/io/picture.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <memory>
#include <new>
#include <string_view>
#include <utility>

#include "runtime/io/codecs.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr int64_t kMostPixels = int64_t{1} << 27;

using Decoder = StoredPicture (*)(std::span<const uint8_t>, int, const std::string&);

/// Null for what is no picture.
Decoder decoder_for(std::string_view head) {
  using std::string_view_literals::operator""sv;
  const auto has = [&](size_t at, std::string_view mark) {
    return head.size() >= at && head.substr(at).starts_with(mark);
  };
  if (has(0, "\xff\xd8")) return decode_jpeg;
  if (has(0, "\x89PNG")) return decode_png;
  if (has(0, "RIFF") && has(8, "WEBP")) return decode_webp;
  if (has(0, "II*\0"sv) || has(0, "MM\0*"sv) || has(0, "II+\0"sv) || has(0, "MM\0+"sv)) return decode_tiff;
  // Text may begin with these letters too, but has no zeros where a BMP gives the length of its header.
  return has(0, "BM") && has(15, "\0\0\0"sv) ? decode_bmp : nullptr;
}

/// Cameras store pixels as the sensor saw them, and one of eight orientations in Exif's first directory.
int exif_orientation(const Bytes& exif) {
  const std::string named = std::string(kExifName).append(text_of(exif));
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
  if (width < 1 || height < 1) refuse("{} is {}x{}, and so has no pixels", what, width, height);
  if (width > kMostPixels / height) {
    refuse("{} is {}x{}, more than the {} pixels that a picture may have", what, width, height,
           with_commas(kMostPixels));
  }
  return {static_cast<int>(width), static_cast<int>(height), channels, Bytes(width * height * channels)};
}

bool starts_as_picture(std::span<const uint8_t> bytes) { return decoder_for(text_of(bytes)) != nullptr; }

Picture decode_picture(std::span<const uint8_t> bytes, int channels, const std::string& origin) {
  SYSTOLA_CHECK(channels == 1 || channels == 3 || channels == 4, "a picture cannot have {} channels", channels);
  const Decoder decode = decoder_for(text_of(bytes));
  if (decode == nullptr) {
    refuse("{} is damaged, or is not a PNG, JPEG, BMP, WebP or TIFF picture; save it as one again", origin);
  }
  StoredPicture stored = decode(bytes, channels, origin);
  if (stored.picture.channels != channels) stored.picture = copy_frame(stored.picture.view(), channels);
  return upright(std::move(stored.picture), stored.exif.empty() ? stored.orientation : exif_orientation(stored.exif));
}

Picture read_picture(const std::filesystem::path& path, int channels) {
  return decode_picture(read_file(path), channels, escaped(path.string()));
}

Picture copy_frame(const FrameView& frame, int channels) {
  Picture picture = blank_picture(frame.width, frame.height, channels, "the frame");
  const int green = frame.channels == 1 ? 0 : 1;
  const int red = frame.bgr ? 2 * green : 0;
  const int blue = 2 * green - red;
  uint8_t* to = picture.pixels.data();
  for (int y = 0; y < frame.height; ++y) {
    const uint8_t* from = frame.row(y);
    for (int x = 0; x < frame.width; ++x, from += frame.channels) {
      if (channels == 1) {
        *to++ = (77 * from[red] + 150 * from[green] + 29 * from[blue]) >> 8;
        continue;
      }
      for (const int colour : {red, green, blue}) *to++ = from[colour];
      if (channels == 4) *to++ = frame.channels == 4 ? from[3] : 255;
    }
  }
  return picture;
}

}  // namespace systola
