#include "sim/profile/timeline.h"

#include <algorithm>
#include <utility>

#include "arch/int8/timing.h"
#include "runtime/loader/driver_program.h"

namespace systola {
namespace {

template <typename AnyInstruction>
std::vector<Unit> units_of(std::span<const AnyInstruction> program) {
  std::vector<Unit> units;
  units.reserve(program.size());
  for (const AnyInstruction& instruction : program) units.push_back(traced_unit(instruction));
  return units;
}

/// What the 8-bit core's trace shows while a wait holds the array back.
ArrayState state_during(const int8::Wait& wait) {
  if (wait.unit == int8::Unit::Reader) return ArrayState::WaitsForDram0Read;
  return wait.unit == int8::Unit::Writer ? ArrayState::WaitsForDram0Write : ArrayState::WaitsForVector;
}

}  // namespace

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

TimelineRecorder::TimelineRecorder(std::span<const Instruction> program) : TimelineRecorder(units_of(program)) {}

TimelineRecorder::TimelineRecorder(std::span<const int8::Instruction> program) : TimelineRecorder(units_of(program)) {}

TimelineRecorder::TimelineRecorder(std::vector<Unit> units) : units_(std::move(units)) {
  timeline_.timings.resize(units_.size());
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
  while (cursor >= 0 && cursor < std::ssize(units_) && units_[cursor] != unit) ++cursor;
  const int64_t index = cursor++;
  return index >= 0 && index < std::ssize(units_) ? &timeline_.timings[index] : nullptr;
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

Timeline estimated_timeline(std::span<const int8::Instruction> program, std::vector<Timing> timings, int64_t cycles) {
  Timeline timeline{.timings = std::move(timings), .is_estimate = true};
  for (size_t index = 0; index < program.size(); ++index) {
    const int8::Instruction& it = program[index];
    if (unit_of(it) != int8::Unit::Array) continue;
    const Timing& timing = timeline.timings[index];
    const int tile_cycles = it.loads_constants && !it.reads_zeros ? int8::tile_cycles(it.lanes) : 0;
    timeline.extend(it.wait ? state_during(*it.wait) : ArrayState::HasNoInstruction, timing.start - tile_cycles);
    if (it.opcode == int8::Opcode::NoOp) continue;
    timeline.extend(ArrayState::WaitsForWeights, timing.start);
    // The model does not say when the drain held a MatMul up, so all of that comes before its last vector.
    timeline.extend(ArrayState::Busy, timeline.cycles() + it.vectors() - 1);
    timeline.extend(ArrayState::WaitsForWeights, timing.end - int8::kReadCycles - 1);
    timeline.extend(ArrayState::Busy, timeline.cycles() + 1);
  }
  timeline.extend(ArrayState::HasNoInstruction, cycles);
  return timeline;
}

}  // namespace systola
