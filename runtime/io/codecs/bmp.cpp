#include <algorithm>
#include <memory>

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#define STBI_FAILURE_USERMSG
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb/stb_image.h>

#include "runtime/io/codecs.h"
#include "support/error.h"

namespace systola {
namespace {

[[noreturn]] void refuse_truncated(const std::string& origin) { refuse("{} is truncated; copy it again", origin); }

/// stb_image makes up zeros past the end of a file, so this notes whether it asked for any.
struct BmpSource {
  static int read(void* handle, char* to, int size) {
    auto& source = *static_cast<BmpSource*>(handle);
    const int count = static_cast<int>(std::min<size_t>(size, source.unread.size()));
    std::copy_n(source.unread.begin(), count, to);
    source.unread = source.unread.subspan(count);
    source.ran_out = source.ran_out || count == 0;
    return count;
  }

  static void skip(void* handle, int count) {
    auto& unread = static_cast<BmpSource*>(handle)->unread;
    unread = unread.subspan(std::min<size_t>(count, unread.size()));
  }

  static int is_at_end(void* handle) { return static_cast<BmpSource*>(handle)->unread.empty() ? 1 : 0; }

  void check(bool has_worked, const std::string& origin) const {
    if (ran_out) refuse_truncated(origin);
    if (has_worked) return;
    refuse("{} is damaged, or is a kind of BMP that is not read, such as a compressed one; save it as a PNG", origin);
  }

  std::span<const uint8_t> unread;
  bool ran_out = false;
};

}  // namespace

StoredPicture decode_bmp(std::span<const uint8_t> bytes, int /*channels*/, const std::string& origin) {
  const stbi_io_callbacks callbacks{BmpSource::read, BmpSource::skip, BmpSource::is_at_end};
  int width = 0;
  int height = 0;
  BmpSource source{bytes};
  source.check(stbi_info_from_callbacks(&callbacks, &source, &width, &height, nullptr) != 0, origin);
  // A negative height says that the rows begin at the top. A pixel takes a bit or more, which bounds the memory.
  const int64_t rows = std::abs(int64_t{height});
  if (width * rows > 8 * int64_t{std::ssize(bytes)}) refuse_truncated(origin);
  StoredPicture stored{blank_picture(width, rows, 4, origin)};

  source = {bytes};
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_callbacks(&callbacks, &source, &width, &height, nullptr, 4), stbi_image_free);
  source.check(pixels && width == stored.picture.width && height == stored.picture.height, origin);
  std::copy_n(pixels.get(), stored.picture.pixels.size(), stored.picture.pixels.begin());
  return stored;
}

}  // namespace systola
