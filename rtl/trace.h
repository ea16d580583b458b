#pragma once

#include <array>
#include <cstdint>

#include "arch/access.h"
#include "arch/int8/instruction.h"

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

/// The ports of the 8-bit core reach both DRAMs, so it gives Dram0Error for either.
enum class HaltCause : uint8_t { None, IllegalInstruction, Dram0Error, Dram1Error };

/// The unit whose bits of the trace a unit of the 8-bit core uses. There a NoOp counts in the unit that it names. Its
/// array is said to wait for Vector when the wait names the drain or the window engine, and for Weights whenever else
/// it has work and takes no vector.
constexpr Unit trace_unit(int8::Unit unit) {
  constexpr std::array kPlaces{Unit::Dram0Read, Unit::Dram0Write, Unit::Array, Unit::Weights, Unit::Vector};
  return kPlaces.at(static_cast<size_t>(unit));
}

/// The 32-bit output `trace`, which the top has when SYSTOLA_TRACE is defined. Sample it once a cycle.
///
/// A unit starts and retires its instructions in order, at most one of each a cycle, so the k-th pulse belongs to its
/// k-th instruction. The decoder's `retired` pulses for every instruction of the program as it leaves for its unit, and
/// its `started` for those that it carries out itself. An illegal instruction gives no pulse.
struct Trace {
  uint32_t bits = 0;

  bool started(Unit unit) const { return has(started_bit(unit)); }
  bool retired(Unit unit) const { return has(retired_bit(unit)); }
  /// The array has priority at every bank, so it never waits for one.
  ArrayState array_state() const { return static_cast<ArrayState>(bits >> kArrayStateBit & 7); }
  HaltCause halt_cause() const { return static_cast<HaltCause>(bits >> kHaltCauseBit & 3); }
  /// The decoder has stalled for longer than its timeout.
  bool timed_out() const { return has(kTimedOutBit); }
  /// The program counter equals the tracepoint.
  bool at_tracepoint() const { return has(kTracepointBit); }

  // The layout, from which the RTL is generated. The units up to the decoder have their pulses in the two low bytes,
  // and each further unit has a pair of bits at the top.
  static constexpr int kLowUnits = 8;
  static constexpr int kArrayStateBit = 16;
  static constexpr int kHaltCauseBit = 19;
  static constexpr int kTimedOutBit = 21;
  static constexpr int kTracepointBit = 22;
  static constexpr int kFurtherUnitsBit = 23;

  static constexpr int started_bit(Unit unit) {
    const int index = static_cast<int>(unit);
    return index < kLowUnits ? index : kFurtherUnitsBit + 2 * (index - kLowUnits);
  }

  static constexpr int retired_bit(Unit unit) {
    return started_bit(unit) + (static_cast<int>(unit) < kLowUnits ? kLowUnits : 1);
  }

 private:
  bool has(int bit) const { return (bits >> bit & 1) != 0; }
};

static_assert(Trace::retired_bit(static_cast<Unit>(kUnitCount - 1)) < 32, "the trace has no bits for so many units");

}  // namespace systola
