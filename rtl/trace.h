#pragma once

#include <cstdint>

#include "arch/access.h"

namespace systola {

/// What the array does in a cycle. The first four name the unit whose earlier instruction the next MatMul waits for.
enum class ArrayState : uint8_t {
  WaitsForDram0Read,
  WaitsForDram0Write,
  WaitsForDram1Read,
  WaitsForDram1Write,
  WaitsForWeights,
  Busy,  ///< takes a vector
  WaitsForVector,
  HasNoInstruction,
};
constexpr int kArrayStateCount = 8;

enum class HaltCause : uint8_t { None, IllegalInstruction, Dram0Error, Dram1Error };

/// The 32-bit output `trace`, which the top has when SYSTOLA_TRACE is defined. Sample it once a cycle.
///
/// A unit starts and retires its instructions in order, at most one of each a cycle, so the k-th pulse belongs to its
/// k-th instruction. The decoder's `retired` pulses for every instruction of the program as it leaves for its unit, and
/// its `started` for those that it carries out itself. An illegal instruction gives no pulse.
struct Trace {
  uint32_t bits = 0;

  bool started(Unit unit) const { return (bits >> static_cast<int>(unit) & 1) != 0; }
  bool retired(Unit unit) const { return (bits >> (kUnitCount + static_cast<int>(unit)) & 1) != 0; }
  /// The array has priority at every bank, so it never waits for one.
  ArrayState array_state() const { return static_cast<ArrayState>(bits >> 16 & 7); }
  HaltCause halt_cause() const { return static_cast<HaltCause>(bits >> 19 & 3); }
  /// The decoder has stalled for longer than its timeout.
  bool timed_out() const { return (bits >> 21 & 1) != 0; }
  /// The program counter equals the tracepoint.
  bool at_tracepoint() const { return (bits >> 22 & 1) != 0; }
};

}  // namespace systola
