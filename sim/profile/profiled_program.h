#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>

#include "arch/access.h"
#include "arch/artifacts.h"
#include "arch/instruction.h"
#include "arch/int8/instruction.h"
#include "rtl/trace.h"

namespace systola {

// In a profile of the 8-bit core, each waiting state is named after the unit that shares its number, as on the other
// cores. The wait for a tile has no unit there, and takes a number that is free.
constexpr ArrayState kWaitsForWindow = static_cast<ArrayState>(trace_unit(int8::Unit::Window));
constexpr ArrayState kWaitsForTile = ArrayState::WaitsForDram1Read;

/// The instructions of either core, as a profile sees them. Units are numbered as in the RTL's trace.
class ProfiledProgram {
 public:
  ProfiledProgram() = default;
  ProfiledProgram(Program program) : program_(std::move(program)) {}  // NOLINT(google-explicit-constructor)
  /// Refuses a program that fails its check.
  explicit ProfiledProgram(const Artifacts& artifacts);

  /// Exactly one of these is not null.
  const Program* tensil_instructions() const { return std::get_if<Program>(&program_); }
  const int8::Program* int8_instructions() const { return std::get_if<int8::Program>(&program_); }

  int64_t size() const;
  Unit unit(int64_t index) const;
  /// That the instruction moves, multiplies or drains.
  int64_t vectors(int64_t index) const;
  std::string text(int64_t index) const;
  /// The 8-bit core's accumulators are left out.
  void for_each_access(int64_t index, const std::function<void(const Access&)>& visit) const;

  /// For people, such as "DRAM0 read". Null for a unit that this core lacks.
  const char* unit_name(Unit unit) const;
  /// Such as "busy", or what the array waits for: "weights". Null for a state that this core lacks.
  const char* state_name(ArrayState state) const;

 private:
  std::variant<Program, int8::Program> program_;
  int lanes_ = 0;
};

}  // namespace systola
