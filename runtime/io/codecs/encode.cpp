#include <new>

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb/stb_image_write.h>

#include "runtime/io/picture.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"

namespace systola {
namespace {

constexpr int kJpegQuality = 95;
constexpr int kLongestJpegSide = 65'535;

void append(void* handle, void* data, int size) {
  Bytes& bytes = *static_cast<Bytes*>(handle);
  bytes.insert(bytes.end(), static_cast<uint8_t*>(data), static_cast<uint8_t*>(data) + size);
}

}  // namespace

void check_picture_name(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".png" || extension == ".jpg" || extension == ".jpeg" || extension == ".bmp") return;
  refuse("{} cannot hold a drawing; name a .png, .jpg or .bmp file", escaped(path.string()));
}

Bytes encode_picture(const Picture& picture, const std::filesystem::path& path) {
  check_picture_name(path);
  const auto& [width, height, channels, pixels] = picture;
  const std::string extension = extension_of(path);
  Bytes bytes;
  int has_worked = 0;
  if (extension == ".png") {
    has_worked = stbi_write_png_to_func(append, &bytes, width, height, channels, pixels.data(), 0);
  } else if (extension == ".bmp") {
    has_worked = stbi_write_bmp_to_func(append, &bytes, width, height, channels, pixels.data());
  } else if (width <= kLongestJpegSide && height <= kLongestJpegSide) {
    has_worked = stbi_write_jpg_to_func(append, &bytes, width, height, channels, pixels.data(), kJpegQuality);
  } else {
    refuse("a JPEG cannot be {}x{}; name a .png file", width, height);
  }
  if (has_worked == 0) throw std::bad_alloc();
  return bytes;
}

}  // namespace systola
