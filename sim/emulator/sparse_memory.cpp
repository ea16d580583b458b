#include "sim/sparse_memory.h"

#include <algorithm>

namespace systola {
namespace {

constexpr size_t kPageBytes = 1 << 16;

/// Calls `visit(page number, offset in the page, the bytes that fall in it)`.
template <typename Byte, typename Visit>
void for_each_page(uint64_t address, std::span<Byte> bytes, Visit visit) {
  while (!bytes.empty()) {
    const size_t offset = address % kPageBytes;
    const size_t size = std::min(bytes.size(), kPageBytes - offset);
    visit(address / kPageBytes, offset, bytes.first(size));
    bytes = bytes.subspan(size);
    address += size;
  }
}

}  // namespace

Scalar junk_scalar(const NumberFormat& format, int64_t index) {
  const int64_t step = index * 37 % 61;
  return format.from_real((step % 2 == 0 ? 1 : -1) * (1 + static_cast<double>(step) / 32));
}

SparseMemory::SparseMemory(const NumberFormat& format) {
  std::vector<Scalar> junk(kPageBytes / format.stored_bytes);
  for (int64_t i = 0; i < std::ssize(junk); ++i) junk[i] = junk_scalar(format, i);
  junk_page_ = std::make_shared<Bytes>(format.store(junk));
}

void SparseMemory::read(uint64_t address, std::span<uint8_t> bytes) const {
  for_each_page(address, bytes, [&](uint64_t number, size_t offset, std::span<uint8_t> part) {
    const auto found = pages_.find(number);
    std::copy_n((found == pages_.end() ? junk_page_ : found->second)->data() + offset, part.size(), part.data());
  });
}

Bytes SparseMemory::read(uint64_t address, size_t size) const {
  Bytes bytes(size);
  read(address, bytes);
  return bytes;
}

void SparseMemory::write(uint64_t address, std::span<const uint8_t> bytes) {
  for_each_page(address, bytes, [&](uint64_t number, size_t offset, std::span<const uint8_t> part) {
    std::shared_ptr<Bytes>& page = pages_.try_emplace(number, junk_page_).first->second;
    if (page.use_count() > 1) page = std::make_shared<Bytes>(*page);
    std::ranges::copy(part, page->data() + offset);
  });
}

}  // namespace systola
