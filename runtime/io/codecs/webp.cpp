#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>
#include <string_view>

#include "runtime/io/codecs.h"
#include "support/error.h"
#include "support/files.h"

namespace systola {

StoredPicture decode_webp(std::span<const uint8_t> bytes, int /*channels*/, const std::string& origin) {
  const WebPData data{bytes.data(), bytes.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> file(WebPDemux(&data), WebPDemuxDelete);
  WebPBitstreamFeatures features{};
  if (!file || WebPGetFeatures(bytes.data(), bytes.size(), &features) != VP8_STATUS_OK) {
    refuse("{} is truncated or damaged; copy it again", origin);
  }
  if (features.has_animation != 0) refuse("{} is an animation; save one of its frames as a picture", origin);

  StoredPicture stored{blank_picture(features.width, features.height, 4, origin)};
  Bytes& pixels = stored.picture.pixels;
  if (WebPDecodeRGBAInto(bytes.data(), bytes.size(), pixels.data(), pixels.size(), 4 * features.width) == nullptr) {
    refuse("{} is damaged; save it again", origin);
  }
  WebPChunkIterator exif{};
  if (WebPDemuxGetChunk(file.get(), "EXIF", 1, &exif) != 0) {
    const std::span chunk(exif.chunk.bytes, exif.chunk.size);
    stored.exif.assign(chunk.begin() + (text_of(chunk).starts_with(kExifName) ? kExifName.size() : 0), chunk.end());
  }
  WebPDemuxReleaseChunkIterator(&exif);
  return stored;
}

}  // namespace systola
