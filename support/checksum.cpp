#include "support/checksum.h"

#include <array>

namespace systola {
namespace {

constexpr uint32_t kPolynomial = 0xedb88320;

/// Table k gives the effect of a byte that k more follow, so that one step takes eight bytes. Constants run to tens of
/// megabytes, and are checked on every load.
constexpr auto kTables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * kPolynomial);
      table[byte] = crc;
    }
  }
  return tables;
}();

}  // namespace

uint32_t crc32_of(std::span<const uint8_t> bytes, uint32_t before) {
  uint32_t crc = ~before;
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    const auto term = [&](int i, uint32_t carried) { return kTables[7 - i][(bytes[i] ^ carried) & 0xff]; };
    crc = term(0, crc) ^ term(1, crc >> 8) ^ term(2, crc >> 16) ^ term(3, crc >> 24) ^ term(4, 0) ^ term(5, 0) ^
          term(6, 0) ^ term(7, 0);
  }
  for (const uint8_t byte : bytes) crc = (crc >> 8) ^ kTables[0][(crc ^ byte) & 0xff];
  return ~crc;
}

}  // namespace systola
