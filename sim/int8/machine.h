#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "arch/architecture.h"
#include "arch/int8/instruction.h"
#include "sim/aligned_vector.h"
#include "sim/sparse_memory.h"
#include "support/integers.h"

namespace systola::int8 {

/// What the core holds on chip, laid out for the host's vector instructions. Only the Machine and its kernels use it.
struct ChipState {
  size_t lanes = 0;
  size_t pitch = 0;  ///< between the vectors of all but local memory: the lanes, then padding
  AlignedVector<int8_t> local;
  /// The array's and then the window engine's. They wrap when the drain reads them, not when they are written.
  AlignedVector<int64_t> accumulators;
  size_t accumulator_depth = 0;
  AlignedVector<int32_t> tile;        ///< row k holds each column's weights 2k and 2k + 1, in 16 bits each
  AlignedVector<int64_t> sums;        ///< that the last instruction with `finishes` handed to the drain
  size_t taken_sums = 0;              ///< counts vectors
  AlignedVector<int64_t> parameters;  ///< a vector for each member of LaneParameters
  std::vector<int64_t> slopes;        ///< of both tables
  std::vector<int64_t> intercepts;
};

/// The state that a program of the 8-bit core sees, and the meaning of each instruction. The RTL is judged against
/// this.
class Machine {
 public:
  /// Every memory, weight, parameter and table starts as junk.
  explicit Machine(const Architecture& arch);

  /// Runs the next instruction of a program in which find_fault finds nothing. Waits make no difference here, and
  /// neither does Configure: each DRAM starts at address 0 of a memory of its own. Returns how many results lay beyond
  /// the range of
  /// a word by more than a quarter of it.
  int64_t execute(const Instruction& instruction);

  /// `count` vectors of local memory, lane 0 first.
  std::span<const int8_t> local(int64_t address, int64_t count) const;

  /// The bytes of a DRAM: vector v is at v * array_size.
  SparseMemory& dram(Memory bank) { return bank == Memory::Dram0 ? dram0_ : dram1_; }
  const SparseMemory& dram(Memory bank) const { return bank == Memory::Dram0 ? dram0_ : dram1_; }

 private:
  std::span<uint8_t> local_bytes(int64_t address, int64_t count);
  void load_parameters(int address);
  void load_table(const Instruction& instruction);

  Bytes identity_;
  SparseMemory dram0_;
  SparseMemory dram1_;
  ChipState chip_;
};

}  // namespace systola::int8
