#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <memory>
#include <mutex>

#include "runtime/io/codecs.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

/// A file in memory, and what libtiff first had to say against it.
struct TiffSource {
  static tmsize_t read(thandle_t handle, void* to, tmsize_t size) {
    auto& source = *static_cast<TiffSource*>(handle);
    const auto rest = source.bytes.subspan(std::min<toff_t>(source.position, source.bytes.size()));
    const size_t count = std::min<size_t>(size, rest.size());
    std::copy_n(rest.begin(), count, static_cast<uint8_t*>(to));
    source.position += count;
    return static_cast<tmsize_t>(count);
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    auto& source = *static_cast<TiffSource*>(handle);
    source.position = offset + (whence == SEEK_CUR ? source.position : whence == SEEK_END ? source.bytes.size() : 0);
    return source.position;
  }

  static toff_t size(thandle_t handle) { return static_cast<TiffSource*>(handle)->bytes.size(); }

  [[noreturn]] void refuse_for_error(const std::string& origin) const {
    refuse("{} is damaged, or is a kind of TIFF that is not read ({}); save it as a PNG", origin,
           error[0] == 0 ? "its compression is unknown" : printable(error.data()));
  }

  std::span<const uint8_t> bytes;
  toff_t position = 0;
  std::array<char, 1024> error{};
};

/// Before version 4.5, libtiff has one set of handlers for the whole process, so they are borrowed for one file at a
/// time.
class BorrowedHandlers {
 public:
  explicit BorrowedHandlers(TiffSource& source)
      : lock_(mutex), errors_(TIFFSetErrorHandler(note_error)), warnings_(TIFFSetWarningHandler(nullptr)) {
    current = &source;
  }
  BorrowedHandlers(const BorrowedHandlers&) = delete;
  BorrowedHandlers& operator=(const BorrowedHandlers&) = delete;
  ~BorrowedHandlers() {
    current = nullptr;
    TIFFSetErrorHandler(errors_);
    TIFFSetWarningHandler(warnings_);
  }

 private:
  static void note_error(const char* /*module*/, const char* format, va_list arguments) {
    if (current == nullptr || current->error[0] != 0) return;
    std::vsnprintf(current->error.data(), current->error.size(), format, arguments);
  }

  static inline std::mutex mutex;
  static inline thread_local TiffSource* current = nullptr;

  std::scoped_lock<std::mutex> lock_;
  TIFFErrorHandler errors_;
  TIFFErrorHandler warnings_;
};

TIFF* open_tiff(TiffSource& source) {
  const auto write = [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; };
  const auto close = [](thandle_t) { return 0; };
  return TIFFClientOpen("", "rm", &source, TiffSource::read, write, TiffSource::seek, close, TiffSource::size, nullptr,
                        nullptr);
}

/// libtiff multiplies colours by an alpha that is kept apart from them, unless it is told that they are multiplied.
void keep_colours_as_stored(TIFF* tiff) {
  uint16_t count = 0;
  const uint16_t* kinds = nullptr;
  if (TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) == 0 || count != 1) return;
  const uint16_t multiplied = EXTRASAMPLE_ASSOCALPHA;
  if (*kinds == EXTRASAMPLE_UNASSALPHA) TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &multiplied);
}

}  // namespace

StoredPicture decode_tiff(std::span<const uint8_t> bytes, int /*channels*/, const std::string& origin) {
  TiffSource source{bytes};
  const BorrowedHandlers handlers(source);
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(open_tiff(source), TIFFClose);
  if (!tiff) source.refuse_for_error(origin);
  uint32_t width = 0;
  uint32_t height = 0;
  uint16_t orientation = ORIENTATION_TOPLEFT;
  TIFFGetField(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
  TIFFGetField(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
  TIFFGetField(tiff.get(), TIFFTAG_ORIENTATION, &orientation);
  keep_colours_as_stored(tiff.get());

  // libtiff can mirror but not turn, so it is asked for the rows as they are stored. Red is a word's lowest byte.
  StoredPicture stored{blank_picture(width, height, 4, origin), {}, orientation};
  auto* words = reinterpret_cast<uint32_t*>(stored.picture.pixels.data());
  if (TIFFReadRGBAImageOriented(tiff.get(), width, height, words, orientation, 1) == 0) source.refuse_for_error(origin);
  return stored;
}

}  // namespace systola
