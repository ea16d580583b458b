#include "runtime/zynq/window.h"

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

/// XRT takes smaller buffers from the kernel's general pool, which can lie beyond the fabric's 32 address bits.
constexpr size_t kSmallestBufferBytes = 8192;
constexpr size_t kPageBytes = 4096;
constexpr uint64_t kFabricAddresses = uint64_t{1} << 32;

std::unique_ptr<DmaBuffer> allocate(ContiguousMemory& memory, size_t size_bytes, std::string_view purpose) {
  try {
    return memory.allocate(size_bytes);
  } catch (const UserError& error) {
    refuse("cannot allocate {} bytes of contiguous memory for {}: {}", with_commas(static_cast<int64_t>(size_bytes)),
           purpose, error.what());
  }
}

}  // namespace

Window::Window(ContiguousMemory& memory, size_t size_bytes, size_t alignment_bytes, std::string_view purpose)
    : size_(size_bytes) {
  const size_t padded = std::max(kSmallestBufferBytes, round_up(size_bytes + alignment_bytes, kPageBytes));
  buffer_ = allocate(memory, padded, purpose);
  const uint64_t address = buffer_->physical_address();
  start_ = static_cast<size_t>(round_up<uint64_t>(address, alignment_bytes) - address);
  if (address + padded > kFabricAddresses) {
    refuse(
        "the memory for {} lies at {:#x}, beyond the 32 address bits of the core. Keep the contiguous pool in the low "
        "2 GiB, for example with cma=256M@0-2G on the kernel's command line",
        purpose, address);
  }
  // Dirty lines left by the buffer's last user could otherwise be written back over the core's results.
  std::ranges::fill(buffer_->bytes(), uint8_t{0});
  buffer_->flush(0, allocated_bytes());
}

void Window::write(size_t offset_bytes, std::span<const uint8_t> bytes) {
  if (bytes.empty()) return;
  std::ranges::copy(bytes, part(offset_bytes, bytes.size()).begin());
  buffer_->flush(start_ + offset_bytes, bytes.size());
}

Bytes Window::read(size_t offset_bytes, size_t size_bytes) {
  if (size_bytes == 0) return {};
  const std::span<const uint8_t> bytes = part(offset_bytes, size_bytes);
  buffer_->invalidate(start_ + offset_bytes, size_bytes);
  return {bytes.begin(), bytes.end()};
}

std::span<uint8_t> Window::part(size_t offset_bytes, size_t size_bytes) {
  SYSTOLA_CHECK(offset_bytes <= size_ && size_bytes <= size_ - offset_bytes, "{} bytes at {} leave a window of {}",
                size_bytes, offset_bytes, size_);
  return buffer_->bytes().subspan(start_ + offset_bytes, size_bytes);
}

}  // namespace systola
