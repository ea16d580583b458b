#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "arch/instruction.h"
#include "arch/int8/instruction.h"
#include "arch/isa/timing.h"
#include "rtl/trace.h"

namespace systola {

/// The array is in `state` from the end of the span before this one.
struct ArraySpan {
  ArrayState state = ArrayState::HasNoInstruction;
  int64_t end = 0;

  bool operator==(const ArraySpan&) const = default;
};

/// What happened when, in one run of a model's programs, with the host's time between them left out.
struct Timeline {
  std::vector<Timing> timings;   ///< of each instruction
  std::vector<ArraySpan> array;  ///< they cover the whole run
  bool is_estimate = false;
  Traffic traffic;
  std::vector<int64_t> breaks;  ///< the cycles in which the programs after the first begin

  int64_t cycles() const { return array.empty() ? 0 : array.back().end; }

  int64_t start_of(size_t program) const { return program == 0 ? 0 : breaks.at(program - 1); }
  int64_t end_of(size_t program) const { return program == breaks.size() ? cycles() : breaks.at(program); }

  /// Keeps the array in `state` until `end`, unless the timeline already reaches that far.
  void extend(ArrayState state, int64_t end);
};

/// Those of one or more programs, end to end.
Timeline join_timelines(std::vector<Timeline> programs);

/// The unit of the RTL's trace in whose pulses an instruction shows.
inline Unit traced_unit(const Instruction& instruction) { return unit_of(instruction); }
inline Unit traced_unit(const int8::Instruction& instruction) {
  return unit_of(instruction) ? trace_unit(*unit_of(instruction)) : Unit::Decoder;
}

/// Builds the timeline of a run from the RTL's trace.
class TimelineRecorder {
 public:
  /// `program` is without the driver's preamble and probe.
  explicit TimelineRecorder(std::span<const Instruction> program);
  explicit TimelineRecorder(std::span<const int8::Instruction> program);

  /// Once for each cycle of the run.
  void record(Trace trace);

  const Timeline& timeline() const { return timeline_; }

 private:
  explicit TimelineRecorder(std::vector<Unit> units);

  /// Moves `cursor` past the unit's next instruction, and gives its timing; null for one of the driver's.
  Timing* advance(int64_t& cursor, Unit unit);

  std::vector<Unit> units_;  ///< of each instruction
  Timeline timeline_;
  std::array<int64_t, kUnitCount> next_start_{};
  std::array<int64_t, kUnitCount> next_end_{};
};

/// The timeline that the cycle model's timings imply, for a run of `cycles`.
Timeline estimated_timeline(std::span<const Instruction> program, std::vector<Timing> timings, int64_t cycles);
Timeline estimated_timeline(std::span<const int8::Instruction> program, std::vector<Timing> timings, int64_t cycles);

}  // namespace systola
