#pragma once

// The table of units. The RTL's package, the cycle model, the profiler and the timing test all read it.

#include <cstdint>
#include <initializer_list>
#include <span>

#include "arch/access.h"

namespace systola {

class Target;

/// The instructions of one opcode whose flags are among the set bits of `flag_values`.
struct InstructionKind {
  Opcode opcode = Opcode::NoOp;
  uint16_t flag_values = 0xffff;
};

/// What limits a unit.
enum class Rate : uint8_t {
  VectorACycle,
  BeatACycle,  ///< of the bus, so the unit moves data between DRAM and local memory
};

struct UnitSpec {
  Unit unit;
  const char* identifier;  ///< in the RTL, after "Unit"
  const char* name;        ///< for people
  std::initializer_list<InstructionKind> instructions;
  int queue_depth;
  Rate rate;
  /// The cycles from the start of a one-vector instruction to the start of another unit's that waits for `access`.
  int (*latency_cycles)(const Target& target, const Access& access);

  bool uses_dram() const { return rate == Rate::BeatACycle; }
};

/// One row for each Unit, in order. The decoder takes every instruction that no row lists.
std::span<const UnitSpec, kUnitCount> unit_table();

inline const UnitSpec& spec_of(Unit unit) { return unit_table()[static_cast<size_t>(unit)]; }

}  // namespace systola
