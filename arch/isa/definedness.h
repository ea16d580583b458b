#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "arch/artifacts.h"
#include "arch/instruction.h"

namespace systola {

/// Follows a program to find the vectors whose values are fixed by the inputs and the constants alone.
///
/// A result is defined when all that went into it is. Computing on undefined vectors is allowed, since a long MatMul
/// that runs over the gaps between rows is cheaper than many short ones.
class Definedness {
 public:
  explicit Definedness(const Artifacts& artifacts);

  /// Appends an instruction that check_program accepts.
  void record(const Instruction& instruction);

  /// The address of the first undefined vector of an entry in DRAM0.
  std::optional<int64_t> first_undefined(const Region& region) const;

 private:
  /// The flag of vector `first`, in a memory grown to reach `last`. DRAM is far deeper than most programs need.
  uint8_t* flags(Memory memory, int64_t first, int64_t last);
  void define(Memory memory, int64_t base, int64_t size);
  bool all_defined(const Instruction& instruction);
  void propagate(const Instruction& instruction, bool state_defined);
  void record_weights(const Instruction& instruction);
  void record_simd(const Instruction& instruction);
  bool has(ParameterSet set) const { return parameters_.at(static_cast<size_t>(set)); }

  std::array<std::vector<uint8_t>, 4> memories_;
  std::vector<uint8_t> weight_rows_;
  bool weights_defined_ = false;
  std::vector<uint8_t> registers_;
  std::array<bool, 3> parameters_{};
};

}  // namespace systola
