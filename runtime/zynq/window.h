#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "runtime/driver/systola_platform.h"
#include "runtime/zynq/host.h"
#include "support/integers.h"

namespace systola {

/// An aligned, zeroed range of contiguous memory that the fabric can address. Every access keeps the caches right.
class Window {
 public:
  /// `purpose` names the memory in refusals.
  Window(ContiguousMemory& memory, size_t size_bytes, size_t alignment_bytes, std::string_view purpose);

  uint32_t address() const { return range_.address; }
  size_t allocated_bytes() const { return buffer_->bytes().size(); }

  void write(size_t offset_bytes, std::span<const uint8_t> bytes);
  Bytes read(size_t offset_bytes, size_t size_bytes);

  /// For the C driver.
  const SystolaBuffer& buffer() const { return range_; }

 private:
  void check_range(size_t offset_bytes, size_t size_bytes) const;

  std::unique_ptr<DmaBuffer> buffer_;
  SystolaBuffer range_{};
};

}  // namespace systola
