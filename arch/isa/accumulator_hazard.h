#pragma once

#include <cstdint>

#include "arch/architecture.h"
#include "arch/instruction.h"

namespace systola {

/// Follows a program to find where Tensil's hardware would add to a stale accumulator.
///
/// With A an adding write and W a plain one, the runs `A A`, `W W A` and `A W A` on one address go wrong. An access to
/// another address ends a run (a SIMD move that only reads will do), and so does loading at least N weight rows from
/// memory after a MatMul. A read of the same address is not known to, so here it does not.
class AccumulatorHazard {
 public:
  explicit AccumulatorHazard(const Architecture& arch) : array_size_(arch.array_size) {}

  /// Whether `next` would give a wrong sum if it followed the instructions recorded so far.
  bool threatens(const Instruction& next) const { return AccumulatorHazard(*this).record(next); }

  /// Appends an instruction, and returns what `threatens` would have.
  bool record(const Instruction& instruction);

  /// The accumulator of the current run, which a cure must not read; -1 before the first access.
  int64_t address() const { return address_; }

 private:
  enum class Run : uint8_t { Empty, OnePlainWrite, Unsafe };

  void visit(int64_t address);
  bool write(bool adds);

  int array_size_;
  int64_t address_ = -1;
  Run run_ = Run::Empty;
  bool after_mat_mul_ = false;
};

}  // namespace systola
