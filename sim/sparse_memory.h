#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>

#include "arch/number_format.h"
#include "support/integers.h"

namespace systola {

/// What memory holds before it is written: never zero, so that a program that relies on it goes wrong, and small, so
/// that computing on it in passing does not saturate.
Scalar junk_scalar(const NumberFormat& format, int64_t index);

/// Bytes at any address, of which only those written take room. Copies share their pages until they write to them.
class SparseMemory {
 public:
  /// Unwritten memory holds junk scalars of this format.
  explicit SparseMemory(const NumberFormat& format);

  void read(uint64_t address, std::span<uint8_t> bytes) const;
  Bytes read(uint64_t address, size_t size) const;
  void write(uint64_t address, std::span<const uint8_t> bytes);

 private:
  std::shared_ptr<Bytes> junk_page_;
  std::unordered_map<uint64_t, std::shared_ptr<Bytes>> pages_;
};

}  // namespace systola
