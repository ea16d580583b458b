#pragma once

#include <array>
#include <cstdint>

#include "arch/architecture.h"
#include "arch/int8/instruction.h"

namespace systola::int8 {

/// Vectors of local memory or DRAM that an instruction reads or writes: `rows` rows of `count`, as in a Walk.
struct Access {
  Memory memory = Memory::Local;
  bool writes = false;
  int64_t first = 0;
  int count = 1;
  int step = 1;
  int rows = 1;
  int row_step = 0;

  int64_t last() const { return first + int64_t{rows - 1} * row_step + int64_t{count - 1} * step; }

  /// Calls `visit(address)` for each vector.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t item = 0; item < count; ++item) visit(first + row * row_step + item * step);
    }
  }
};

/// All that one instruction touches, the reads first. None is empty, and each of DRAM, and each write, is one
/// contiguous row. Accumulators are left out, since no two units share them.
class Accesses {
 public:
  /// `lanes` is the array's size, which tells how many vectors a LoadTable reads.
  Accesses(const Instruction& instruction, int lanes);

  const Access* begin() const { return items_.data(); }
  const Access* end() const { return items_.data() + size_; }

 private:
  std::array<Access, 5> items_;
  int size_ = 0;
};

}  // namespace systola::int8
