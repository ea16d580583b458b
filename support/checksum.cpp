#include "support/checksum.h"

#include <zlib.h>

namespace systola {

uint32_t crc32_of(std::span<const uint8_t> bytes, uint32_t before) {
  // zlib takes the null pointer of an empty vector as a request to start again.
  return bytes.empty() ? before : static_cast<uint32_t>(crc32_z(before, bytes.data(), bytes.size()));
}

}  // namespace systola
