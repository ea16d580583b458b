#include "sim/profile/late_weights.h"

#include <algorithm>
#include <utility>

namespace systola {
namespace {

/// A MatMul's wait for its weights to be written to local memory.
struct Delay {
  int64_t busy_cycles_before;
  ArraySpan wait;
};

std::vector<Delay> find_delays(const Timeline& timeline, const Program& program, int local_depth) {
  std::vector<Delay> delays;
  std::vector<ArraySpan> last_writes(local_depth);
  ArraySpan latest;
  int64_t busy_cycles = 0;
  for (size_t index = 0; index < program.size(); ++index) {
    const Unit unit = unit_of(program[index]);
    if (unit == Unit::Array) {
      if (latest.end > 0) delays.push_back({busy_cycles, std::exchange(latest, {})});
      busy_cycles += program[index].count;
    }
    for (const Access& access : Accesses(program[index])) {
      if (access.memory != Memory::Local || (!access.writes && unit != Unit::Weights)) continue;
      for (int64_t i = 0; i < access.count; ++i) {
        ArraySpan& write = last_writes[access.first + i * access.step];
        if (access.writes) {
          write = {static_cast<ArrayState>(unit), timeline.timings[index].end};
        } else if (write.end > latest.end) {
          latest = write;
        }
      }
    }
  }
  return delays;
}

}  // namespace

Timeline blame_late_weights(Timeline timeline, const Program& program, int local_depth) {
  const std::vector<Delay> delays = find_delays(timeline, program, local_depth);
  auto delay = delays.begin();
  int64_t busy_cycles = 0;
  for (const ArraySpan& span : std::exchange(timeline.array, {})) {
    if (span.state == ArrayState::Busy) busy_cycles += span.end - timeline.cycles();
    while (delay != delays.end() && delay->busy_cycles_before < busy_cycles) ++delay;
    if (span.state == ArrayState::WaitsForWeights && delay != delays.end() &&
        delay->busy_cycles_before == busy_cycles) {
      timeline.extend(delay->wait.state, std::min(delay->wait.end, span.end));
    }
    timeline.extend(span.state, span.end);
  }
  return timeline;
}

}  // namespace systola
