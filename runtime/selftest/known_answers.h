#pragma once

#include <random>
#include <string>
#include <vector>

#include "arch/artifacts.h"
#include "arch/instruction.h"
#include "arch/int8/instruction.h"

namespace systola {

/// The parts that are not in the table of units.
constexpr const char* kLocalMemoryPart = "local memory";
constexpr const char* kAccumulatorsPart = "accumulators";
constexpr const char* kArrayPart = "array";
constexpr const char* kWindowPart = "window engine";
constexpr const char* kDrainPart = "drain";

/// All that the known answers of the architecture's core test.
std::vector<std::string> core_parts(const Architecture& arch);

/// A small program that exercises one part of the core, and the answer that it must give.
struct KnownAnswer {
  std::string part;
  std::string task;  ///< such as "multiplying"
  Program program;
  std::vector<Scalar> input;      ///< at the start of DRAM0
  std::vector<Scalar> expected;   ///< there too, afterwards
  std::vector<Scalar> constants;  ///< at the start of DRAM1
  /// In place of `program`, which on an 8-bit core can only move data.
  int8::Program int8_program;

  /// Those whose faults would spoil it, apart from local memory.
  std::vector<std::string> parts_used() const;
  /// Whether the architecture's memories are large enough for it.
  bool fits(const Architecture& arch) const;
  Artifacts model(const Architecture& arch) const;
};

/// The same pseudo-random scalars on every machine.
class Noise {
 public:
  explicit Noise(const Architecture& arch) : lanes_(arch.array_size), bits_(arch.format().bits) {}

  /// A two's complement number of so many bits.
  int32_t number(int bits) { return static_cast<int32_t>(sign_extend(static_cast<int64_t>(random_()), bits)); }
  std::vector<Scalar> vectors(int64_t count, int bits);
  /// Of the data type's whole range.
  std::vector<Scalar> vectors(int64_t count) { return vectors(count, bits_); }

 private:
  int lanes_;
  int bits_;
  std::mt19937 random_;
};

/// Each relies on the parts of earlier ones, as far as that can be. The first two copy from each bank to DRAM0.
std::vector<KnownAnswer> known_answers(const Architecture& arch);

/// The two halves of that list. An 8-bit core has a second half of its own.
std::vector<KnownAnswer> movement_answers(const Architecture& arch);
std::vector<KnownAnswer> arithmetic_answers(const Architecture& arch);
std::vector<KnownAnswer> int8_answers(const Architecture& arch);

}  // namespace systola
