#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "arch/architecture.h"
#include "arch/instruction.h"
#include "sim/aligned_vector.h"
#include "sim/sparse_memory.h"

namespace systola {

/// The state that a program sees, and the meaning of each instruction. The RTL is judged against this.
class Machine {
 public:
  /// Every memory, register, weight row and parameter starts as junk.
  explicit Machine(const Architecture& arch);

  /// Runs an instruction that check_program accepts, and returns how many of its results saturated.
  int64_t execute(const Instruction& instruction);

  /// `count` vectors, lane 0 first. Accumulators come at their own precision, which is wide if extended.
  std::vector<int64_t> read(Memory memory, int64_t address, int64_t count) const;

  /// The stored bytes of a DRAM bank: vector v is at v * vector_bytes().
  SparseMemory& dram(Memory bank) { return bank == Memory::Dram0 ? dram0_ : dram1_; }
  const SparseMemory& dram(Memory bank) const { return bank == Memory::Dram0 ? dram0_ : dram1_; }

 private:
  /// The `index`th vector of an operand.
  Scalar* local(Operand operand, int64_t index) { return &local_[offset(operand, index)]; }
  int64_t* accumulator(Operand operand, int64_t index) { return &accumulators_[offset(operand, index)]; }
  size_t offset(Operand operand, int64_t index) const {
    return (operand.address + (index << operand.stride_log2)) * pitch_;
  }

  void multiply(const Instruction& instruction);
  void push_weights(const Instruction& instruction);
  void move(const Instruction& instruction);
  void move_dram(const Instruction& instruction, Memory bank, bool to_local);
  void run_simd(const Instruction& instruction);
  void load(const Instruction& instruction);
  void drain_accumulators(const Instruction& instruction);
  void load_parameters(const Instruction& instruction);

  void read_accumulator(const int64_t* source, Scalar* target);
  void write_accumulator(const Scalar* source, int64_t* target, bool adds);
  const Scalar* parameter_row(ParameterSet set, int row) const {
    return &parameters_.at(static_cast<size_t>(set))[row * pitch_];
  }

  Architecture arch_;
  NumberFormat format_;  ///< of activations
  NumberFormat weight_format_;
  int parameter_bits_;
  int sum_bits_;
  bool has_wide_sums_;
  size_t lanes_;
  size_t pitch_;  ///< between vectors on chip: the lanes, then zeros up to a whole number of the host's vectors
  SparseMemory dram0_;
  SparseMemory dram1_;
  std::vector<Scalar> local_;
  AlignedVector<int64_t> accumulators_;  ///< extended ones wrap when they are read, not when they are written
  AlignedVector<double> weights_;        ///< see multiply_vectors
  std::vector<Scalar> registers_;        ///< register 0 is the vector read, and the one past the last is scratch
  std::array<std::vector<Scalar>, 3> parameters_;
  int64_t saturated_ = 0;  ///< in the current instruction
};

}  // namespace systola
