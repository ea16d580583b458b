#pragma once

#include <set>
#include <span>
#include <string>

#include "arch/architecture.h"

namespace systola {

/// How the vectors that came back differ from the right ones.
class Mismatch {
 public:
  explicit Mismatch(const Architecture& arch) : arch_(arch) {}

  /// Takes stored bytes, and may be called again with more.
  void compare(std::span<const uint8_t> found, std::span<const uint8_t> expected);

  bool is_empty() const { return wrong_ == 0; }
  /// Whether every wrong value differs only in the same bit, and has the same there.
  bool is_stuck_bit() const;
  /// Such as "bit 3 of lane 2 is stuck at 1".
  std::string describe() const;

 private:
  Architecture arch_;
  int64_t compared_ = 0;
  int64_t wrong_ = 0;
  uint32_t wrong_ones_ = 0;
  uint32_t wrong_zeros_ = 0;
  std::set<int64_t> lanes_;
  std::string first_;
};

}  // namespace systola
