#include "runtime/io/picture.h"

#include <algorithm>
#include <bitset>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <memory>
#include <new>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

// Private to this file and with two formats only, so that a program can have its own stb beside ours.
#define STB_IMAGE_STATIC
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
// Zeroed, since a scan that ends early leaves the rest of its buffer unwritten.
#define STBI_MALLOC(size) std::calloc(size, 1)
#define STBI_REALLOC std::realloc
#define STBI_FREE std::free
#define STB_IMAGE_RESIZE_STATIC
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#pragma GCC diagnostic ignored "-Wunused-function"
// stb copies an empty PNG chunk to a null pointer, which memcpy does not allow.
#define memcpy(to, from, size) ((size) == 0 ? nullptr : std::memcpy(to, from, size))
#include <stb/stb_image.h>
#undef memcpy
#include <stb/stb_image_resize.h>

namespace systola {
namespace {

constexpr int64_t kMostPixels = int64_t{1} << 27;

/// Cameras store pixels as the sensor saw them, and one of eight orientations in Exif's first directory.
int exif_orientation(std::string_view jpeg) {
  constexpr uint32_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;
  const size_t mark = jpeg.substr(0, 1 << 16).find(std::string_view("Exif\0\0", 6));
  if (!jpeg.starts_with("\xff\xd8") || mark == std::string_view::npos) return 1;
  const std::string_view tiff = jpeg.substr(mark + 6, 1 << 16);
  const auto number = [&](uint64_t at, int size) {
    uint32_t value = 0;
    for (int i = 0; i < size && at + size <= tiff.size(); ++i) {
      value = value << 8 | static_cast<uint8_t>(tiff[at + (tiff[0] == 'M' ? i : size - 1 - i)]);
    }
    return value;
  };
  const uint64_t directory = number(4, 4);
  for (uint32_t entry = 0; entry < number(directory, 2); ++entry) {
    const uint64_t at = directory + 2 + entry * kEntryBytes;
    if (number(at, 2) == kOrientationTag) return static_cast<int>(number(at + 8, 2));
  }
  return 1;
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

/// The damage that Debian 12's stb misses. It overruns its arrays on a Huffman table that claims more than 256 codes,
/// and makes up the pixels of a component that no scan covers.
bool is_damaged_jpeg(std::span<const uint8_t> jpeg) {
  constexpr int kBaselineFrame = 0xc0;
  constexpr int kProgressiveFrame = 0xc2;
  constexpr int kTables = 0xc4;
  constexpr int kEnd = 0xd9;
  constexpr int kScan = 0xda;
  constexpr size_t kCodeLengths = 16;
  const auto byte = [&](size_t at) { return at < jpeg.size() ? size_t{jpeg[at]} : 0; };
  if (byte(0) != 0xff) return false;
  std::bitset<256> unscanned;
  for (size_t at = 0; at < jpeg.size();) {
    if (byte(at++) != 0xff) continue;
    const size_t marker = byte(at);
    if (marker == kEnd) break;
    if (marker == 0 || marker == 0xff || (marker >= 0xd0 && marker < kEnd)) continue;  // these have no length
    const size_t end = at + 1 + (byte(at + 1) << 8 | byte(at + 2));
    for (size_t table = at + 3; marker == kTables && table < end;) {
      size_t codes = 0;
      for (size_t length = 1; length <= kCodeLengths; ++length) codes += byte(table + length);
      if (codes > 256) return true;
      table += 1 + kCodeLengths + codes;
    }
    if (marker >= kBaselineFrame && marker <= kProgressiveFrame) {
      for (size_t component = 0; component < byte(at + 8); ++component) unscanned.set(byte(at + 9 + 3 * component));
    } else if (marker == kScan) {
      for (size_t component = 0; component < byte(at + 3); ++component) unscanned.reset(byte(at + 4 + 2 * component));
    }
    at = end;
  }
  return unscanned.any();
}

void check_pixel_count(int width, int height, const std::string& what) {
  if (int64_t{width} * height <= kMostPixels) return;
  refuse("{} is {}x{}, more than the {} pixels that a picture may have", what, width, height, with_commas(kMostPixels));
}

}  // namespace

Picture decode_picture(std::span<const uint8_t> bytes, int channels, const std::string& origin) {
  const auto size = static_cast<int>(std::min<size_t>(bytes.size(), std::numeric_limits<int>::max()));
  Picture picture{0, 0, channels};
  int stored_channels = 0;
  if (is_damaged_jpeg(bytes) ||
      stbi_info_from_memory(bytes.data(), size, &picture.width, &picture.height, &stored_channels) == 0) {
    refuse("{} is damaged, or is not a PNG or JPEG picture; save it as one again", origin);
  }
  check_pixel_count(picture.width, picture.height, origin);
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_memory(bytes.data(), size, &picture.width, &picture.height, &stored_channels, channels),
      stbi_image_free);
  if (!pixels) refuse("{} is truncated or damaged; save it again", origin);
  picture.pixels.assign(pixels.get(), pixels.get() + int64_t{picture.width} * picture.height * channels);
  return upright(std::move(picture), exif_orientation(text_of(bytes)));
}

Picture resize_picture(Picture picture, int width, int height) {
  if (width == picture.width && height == picture.height) return picture;
  check_pixel_count(width, height, "the resized picture");
  Picture resized{width, height, picture.channels, Bytes(int64_t{width} * height * picture.channels)};
  if (stbir_resize_uint8_generic(picture.pixels.data(), picture.width, picture.height, 0, resized.pixels.data(), width,
                                 height, 0, picture.channels, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
                                 STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr) == 0) {
    throw std::bad_alloc();
  }
  return resized;
}

}  // namespace systola
