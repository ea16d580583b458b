#pragma once

#include <cstdint>
#include <span>

namespace systola {

/// The CRC-32 of zlib and PNG. Pass an earlier result as `before` to continue it.
uint32_t crc32_of(std::span<const uint8_t> bytes, uint32_t before = 0);

}  // namespace systola
