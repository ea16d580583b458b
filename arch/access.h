#pragma once

#include <array>
#include <cstdint>

#include "arch/architecture.h"
#include "arch/instruction.h"

namespace systola {

/// The parts of the core that run side by side, each through its own instructions in order.
enum class Unit : uint8_t { Dram0Read, Dram0Write, Dram1Read, Dram1Write, Weights, Array, Vector, Decoder };
constexpr int kUnitCount = 8;

Unit unit_of(const Instruction& instruction);

/// The vectors of one memory that an instruction touches.
struct Access {
  Memory memory = Memory::Local;
  bool reads = false;
  bool writes = false;
  int64_t first = 0;
  int64_t step = 1;
  int64_t count = 0;

  int64_t last() const { return first + (count - 1) * step; }
};

/// At most two; where the order matters, the read comes first.
class Accesses {
 public:
  explicit Accesses(const Instruction& instruction);

  const Access* begin() const { return items_.data(); }
  const Access* end() const { return items_.data() + size_; }

 private:
  void add(Memory memory, Operand operand, int64_t count, bool reads, bool writes);

  std::array<Access, 2> items_;
  int size_ = 0;
};

}  // namespace systola
