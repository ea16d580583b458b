#include <png.h>

#include <algorithm>
#include <csetjmp>
#include <new>

#include "runtime/io/codecs.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr png_uint_32 kLongestSide = 1 << 24;

/// libpng leaves by longjmp, since exceptions cannot pass through C on every processor. So whatever has a destructor
/// is a member. Its simplified interface would correct for gamma, which the tools that train models do not.
class PngReader {
 public:
  PngReader(std::span<const uint8_t> bytes, const std::string& origin)
      : unread_(bytes),
        origin_(origin),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, stop, [](png_structp, const char*) {})),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  StoredPicture read(int channels) {
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) refuse_for_error();
    read_header();
    read_pixels(channels);
    png_read_end(png_, info_);
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &exif) != 0) stored_.exif.assign(exif, exif + size);
    return std::move(stored_);
  }

 private:
  [[noreturn]] static void stop(png_structp png, const char* message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->error_ = message;
    png_longjmp(png, 1);
  }

  static void supply(png_structp png, png_bytep to, size_t size) {
    PngReader& reader = *static_cast<PngReader*>(png_get_io_ptr(png));
    if (size > reader.unread_.size()) png_longjmp(png, 1);
    std::copy_n(reader.unread_.begin(), size, to);
    reader.unread_ = reader.unread_.subspan(size);
  }

  [[noreturn]] void refuse_for_error() const {
    if (error_.empty()) refuse("{} is truncated; copy it again", origin_);
    refuse("{} is damaged ({}); save it again", origin_, printable(error_));
  }

  void read_header() {
    png_set_read_fn(png_, this, supply);
    png_set_user_limits(png_, kLongestSide, kLongestSide);
    // A wrong sum of a chunk need not matter, since the pixels have a sum of their own.
    png_set_crc_action(png_, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT, reinterpret_cast<png_const_bytep>("eXIf"), 1);
    png_read_info(png_, info_);
  }

  void read_pixels(int channels) {
    png_set_expand(png_);
    png_set_strip_16(png_);
    if (channels > 1) png_set_gray_to_rgb(png_);
    if (channels < 4) png_set_strip_alpha(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    Picture& picture = stored_.picture;
    picture = blank_picture(png_get_image_width(png_, info_), png_get_image_height(png_, info_),
                            png_get_channels(png_, info_), origin_);
    const size_t row_bytes = png_get_rowbytes(png_, info_);
    for (int pass = 0; pass < passes; ++pass) {
      for (size_t at = 0; at < picture.pixels.size(); at += row_bytes) png_read_row(png_, &picture.pixels[at], nullptr);
    }
  }

  std::span<const uint8_t> unread_;
  const std::string& origin_;
  std::string error_;  ///< empty if the bytes ran out
  StoredPicture stored_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

StoredPicture decode_png(std::span<const uint8_t> bytes, int channels, const std::string& origin) {
  return PngReader(bytes, origin).read(channels);
}

}  // namespace systola
