#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "runtime/zynq/host.h"
#include "support/integers.h"

namespace systola {

/// An aligned, zeroed range of contiguous memory that the fabric can address. Every access keeps the caches right.
class Window {
 public:
  /// `purpose` names the memory in refusals.
  Window(ContiguousMemory& memory, size_t size_bytes, size_t alignment_bytes, std::string_view purpose);

  uint32_t address() const { return static_cast<uint32_t>(buffer_->physical_address() + start_); }
  size_t allocated_bytes() const { return buffer_->bytes().size(); }

  void write(size_t offset_bytes, std::span<const uint8_t> bytes);
  Bytes read(size_t offset_bytes, size_t size_bytes);

 private:
  std::span<uint8_t> part(size_t offset_bytes, size_t size_bytes);

  std::unique_ptr<DmaBuffer> buffer_;
  size_t start_ = 0;
  size_t size_ = 0;
};

}  // namespace systola
