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

template <void (DmaBuffer::*Method)(size_t, size_t)>
void maintain(void* context, uint8_t* start, size_t size_bytes) {
  auto& buffer = *static_cast<DmaBuffer*>(context);
  (buffer.*Method)(static_cast<size_t>(start - buffer.bytes().data()), size_bytes);
}

}  // namespace

Window::Window(ContiguousMemory& memory, size_t size_bytes, size_t alignment_bytes, std::string_view purpose) {
  const size_t padded = std::max(kSmallestBufferBytes, round_up(size_bytes + alignment_bytes, kPageBytes));
  buffer_ = allocate(memory, padded, purpose);
  const uint64_t address = buffer_->physical_address();
  const auto start = static_cast<size_t>(round_up<uint64_t>(address, alignment_bytes) - address);
  if (address + padded > kFabricAddresses) {
    refuse(
        "the memory for {} lies at {:#x}, beyond the 32 address bits of the core. Keep the contiguous pool in the low "
        "2 GiB, for example with cma=256M@0-2G on the kernel's command line",
        purpose, address);
  }
  // Dirty lines left by the buffer's last user could otherwise be written back over the core's results.
  std::ranges::fill(buffer_->bytes(), uint8_t{0});
  buffer_->flush(0, allocated_bytes());
  range_ = {.bytes = buffer_->bytes().data() + start,
            .address = static_cast<uint32_t>(address + start),
            .size_bytes = size_bytes,
            .context = buffer_.get(),
            .flush = maintain<&DmaBuffer::flush>,
            .invalidate = maintain<&DmaBuffer::invalidate>};
}

void Window::write(size_t offset_bytes, std::span<const uint8_t> bytes) {
  check_range(offset_bytes, bytes.size());
  systola_write(&range_, offset_bytes, bytes.data(), bytes.size());
}

Bytes Window::read(size_t offset_bytes, size_t size_bytes) {
  check_range(offset_bytes, size_bytes);
  const uint8_t* const start = systola_read(&range_, offset_bytes, size_bytes);
  return {start, start + size_bytes};
}

void Window::check_range(size_t offset_bytes, size_t size_bytes) const {
  const size_t size = range_.size_bytes;
  SYSTOLA_CHECK(size_bytes == 0 || (offset_bytes <= size && size_bytes <= size - offset_bytes),
                "{} bytes at {} leave a window of {}", size_bytes, offset_bytes, size);
}

}  // namespace systola
