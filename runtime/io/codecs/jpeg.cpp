#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <new>

// After <cstdio>, which they need.
#include <jpeglib.h>
// After <jpeglib.h>, which says which messages there are.
#include <jerror.h>

#include "runtime/io/codecs.h"
#include "support/error.h"
#include "support/files.h"

namespace systola {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;

/// Adobe's programs store inks inverted, and the others follow them.
void cmyk_to_rgba(Bytes& pixels) {
  for (size_t at = 0; at < pixels.size(); at += 4) {
    for (size_t ink = at; ink < at + 3; ++ink) pixels[ink] = (pixels[ink] * pixels[at + 3] + 127) / 255;
    pixels[at + 3] = 255;
  }
}

/// libjpeg leaves by longjmp, since exceptions cannot pass through C on every processor. So whatever has a destructor
/// is a member.
class JpegReader {
 public:
  explicit JpegReader(const std::string& origin) : origin_(origin) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = stop;
    errors_.emit_message = judge_message;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }

  StoredPicture read(std::span<const uint8_t> bytes, int channels) {
    if (setjmp(stopped_) != 0) refuse_for_error();
    decompress(bytes, channels);
    return std::move(stored_);
  }

 private:
  [[noreturn]] static void stop(j_common_ptr jpeg) {
    std::longjmp(static_cast<JpegReader*>(jpeg->client_data)->stopped_, 1);
  }

  /// After these warnings libjpeg makes up pixels. The others are about harmless oddities of a header.
  static void judge_message(j_common_ptr jpeg, int /*level*/) {
    constexpr std::array kDamage = {JWRN_JPEG_EOF,    JWRN_HIT_MARKER,        JWRN_HUFF_BAD_CODE,
                                    JWRN_MUST_RESYNC, JWRN_BOGUS_PROGRESSION, JWRN_ARITH_BAD_CODE};
    if (std::ranges::find(kDamage, jpeg->err->msg_code) != kDamage.end()) stop(jpeg);
  }

  [[noreturn]] void refuse_for_error() {
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    if (errors_.msg_code == JWRN_JPEG_EOF) refuse("{} is truncated; copy it again", origin_);
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
    refuse("{} is damaged ({}); save it again", origin_, message.data());
  }

  void decompress(std::span<const uint8_t> bytes, int channels) {
    jpeg_create_decompress(&jpeg_);
    jpeg_mem_src(&jpeg_, bytes.data(), bytes.size());
    jpeg_save_markers(&jpeg_, kExifMarker, 0xffff);
    jpeg_read_header(&jpeg_, TRUE);
    keep_exif();

    const bool has_inks = jpeg_.out_color_space == JCS_CMYK;
    if (!has_inks) jpeg_.out_color_space = channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_calc_output_dimensions(&jpeg_);
    Picture& picture = stored_.picture;
    picture = blank_picture(jpeg_.output_width, jpeg_.output_height, jpeg_.output_components, origin_);
    jpeg_start_decompress(&jpeg_);
    while (jpeg_.output_scanline < jpeg_.output_height) {
      JSAMPROW row = &picture.pixels[size_t{jpeg_.output_scanline} * picture.width * picture.channels];
      jpeg_read_scanlines(&jpeg_, &row, 1);
    }
    check_scans();
    jpeg_finish_decompress(&jpeg_);
    if (has_inks) cmyk_to_rgba(picture.pixels);
  }

  void keep_exif() {
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      if (!text_of({marker->data, marker->data_length}).starts_with(kExifName)) continue;
      stored_.exif.assign(marker->data + kExifName.size(), marker->data + marker->data_length);
      return;
    }
  }

  /// libjpeg leaves a component grey if no scan covers it. The first scan of each gives it its table.
  void check_scans() const {
    for (const jpeg_component_info& component : std::span(jpeg_.comp_info, jpeg_.num_components)) {
      if (component.quant_table == nullptr) refuse("{} is damaged (a colour has no scan); save it again", origin_);
    }
  }

  const std::string& origin_;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf stopped_{};
  StoredPicture stored_;
};

}  // namespace

StoredPicture decode_jpeg(std::span<const uint8_t> bytes, int channels, const std::string& origin) {
  return JpegReader(origin).read(bytes, channels);
}

}  // namespace systola
