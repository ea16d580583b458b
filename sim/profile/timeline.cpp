#include "sim/profile/timeline.h"

#include "arch/isa/units.h"
#include "runtime/loader/driver_program.h"

namespace systola {

void Timeline::extend(ArrayState state, int64_t end) {
  if (end <= cycles()) return;
  if (array.empty() || array.back().state != state) array.push_back({state});
  array.back().end = end;
}

Timeline join_timelines(std::vector<Timeline> programs) {
  Timeline whole = std::move(programs.at(0));
  for (const Timeline& next : std::span(programs).subspan(1)) {
    const int64_t start = whole.breaks.emplace_back(whole.cycles());
    for (const Timing& timing : next.timings) {
      whole.timings.push_back({start + timing.start, start + timing.end, timing.waited_for});
    }
    for (const ArraySpan& span : next.array) whole.extend(span.state, start + span.end);
    whole.traffic += next.traffic;
  }
  return whole;
}

TimelineRecorder::TimelineRecorder(std::span<const Instruction> program) : program_(program) {
  timeline_.timings.resize(program.size());
  next_start_[static_cast<int>(Unit::Decoder)] = -std::ssize(driver_preamble({}));
}

void TimelineRecorder::record(Trace trace) {
  const int64_t cycle = timeline_.cycles();
  timeline_.extend(trace.array_state(), cycle + 1);
  for (int index = 0; index < kUnitCount; ++index) {
    const auto unit = static_cast<Unit>(index);
    if (Timing* timing = trace.started(unit) ? advance(next_start_[index], unit) : nullptr)
      *timing = {cycle, cycle + 1};
    // The decoder's own instructions end as they start, and it retires everyone's.
    if (unit == Unit::Decoder || !trace.retired(unit)) continue;
    if (Timing* timing = advance(next_end_[index], unit)) timing->end = cycle + 1;
  }
}

Timing* TimelineRecorder::advance(int64_t& cursor, Unit unit) {
  while (cursor >= 0 && cursor < std::ssize(program_) && unit_of(program_[cursor]) != unit) ++cursor;
  const int64_t index = cursor++;
  return index >= 0 && index < std::ssize(program_) ? &timeline_.timings[index] : nullptr;
}

Timeline estimated_timeline(std::span<const Instruction> program, std::vector<Timing> timings, int64_t cycles) {
  Timeline timeline{.timings = std::move(timings), .is_estimate = true};
  for (size_t index = 0; index < program.size(); ++index) {
    if (unit_of(program[index]) != Unit::Array) continue;
    const Timing& timing = timeline.timings[index];
    // The waiting states are numbered as the units are. The array holds itself up only to change weights.
    const Unit cause = timing.waited_for == Unit::Array ? Unit::Weights : timing.waited_for;
    timeline.extend(static_cast<ArrayState>(cause), timing.start);
    timeline.extend(ArrayState::Busy, timeline.cycles() + program[index].count);
  }
  timeline.extend(ArrayState::HasNoInstruction, cycles);
  return timeline;
}

const char* unit_name(Unit unit) { return spec_of(unit).name; }

const char* state_name(ArrayState state) {
  if (state == ArrayState::Busy) return "busy";
  return state == ArrayState::HasNoInstruction ? "no instruction" : unit_name(static_cast<Unit>(state));
}

}  // namespace systola
