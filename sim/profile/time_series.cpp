#include "sim/profile/time_series.h"

#include <algorithm>

#include "arch/artifacts/programs.h"

namespace systola {
namespace {

/// Averages, over each bin, the number of intervals that cover it. Adding one takes constant time, however long it is.
class Coverage {
 public:
  Coverage(int64_t cycles, int bins)
      : cycles_(cycles), bins_per_cycle_(bins / std::max(1.0, static_cast<double>(cycles))), steps_(bins + 2) {}

  void add(int64_t start, int64_t end) {
    if (end <= start) return;
    step(start, 1);
    step(end, -1);
  }

  Series series() const {
    Series levels(steps_.size() - 2);
    double level = 0;
    for (size_t bin = 0; bin < levels.size(); ++bin) levels[bin] = std::max(0.0, level += steps_[bin]);
    return levels;
  }

 private:
  void step(int64_t cycle, double height) {
    const double position = static_cast<double>(std::min(cycle, cycles_)) * bins_per_cycle_;
    const auto bin = static_cast<size_t>(position);
    const double share_before = position - static_cast<double>(bin);
    steps_[bin] += height * (1 - share_before);
    steps_[bin + 1] += height * share_before;
  }

  int64_t cycles_;
  double bins_per_cycle_;
  std::vector<double> steps_;
};

/// Of the value that a vector holds now.
struct Life {
  int64_t written = 0;
  int64_t last_read = 0;
};

}  // namespace

Series state_series(const Profile& profile, ArrayState state, int bins) {
  Coverage coverage(profile.summary.cycles, bins);
  int64_t start = 0;
  for (const ArraySpan& span : profile.timeline.array) {
    if (span.state == state) coverage.add(start, span.end);
    start = span.end;
  }
  return coverage.series();
}

Series unit_series(const Profile& profile, Unit unit, int bins) {
  Coverage coverage(profile.summary.cycles, bins);
  int64_t covered = 0;
  for (int64_t index = 0; index < profile.program.size(); ++index) {
    if (profile.program.unit(index) != unit || profile.program.vectors(index) == 0) continue;
    const Timing& timing = profile.timeline.timings[index];
    coverage.add(std::max(covered, timing.start), timing.end);
    covered = std::max(covered, timing.end);
  }
  return coverage.series();
}

Series memory_series(const Profile& profile, const Artifacts& artifacts, Memory memory, int bins) {
  Coverage coverage(profile.summary.cycles, bins);
  std::vector<Life> lives;
  const auto touch = [&](const Access& access, const Timing& timing) {
    if (access.memory != memory) return;
    if (access.last() >= std::ssize(lives)) lives.resize(access.last() + 1);
    for (int64_t i = 0; i < access.count; ++i) {
      Life& life = lives[access.first + i * access.step];
      if (access.reads) {
        life.last_read = std::max(life.last_read, timing.end);
      } else {
        coverage.add(life.written, std::min(life.last_read, timing.start));
        life = {timing.start, timing.start};
      }
    }
  };
  const auto touch_entries = [&](const std::vector<Region>& entries, bool reads, int64_t cycle) {
    for (const Region& entry : entries) {
      touch({.memory = Memory::Dram0, .reads = reads, .first = entry.base, .count = entry.size}, {cycle, cycle});
    }
  };
  const std::vector<ProgramPart> parts = program_parts(artifacts);
  for (size_t number = 0; number < parts.size(); ++number) {
    const ProgramPart& part = parts[number];
    touch_entries(part.inputs, false, profile.timeline.start_of(number));
    for (int64_t index = part.first_instruction; index < part.first_instruction + part.instructions; ++index) {
      profile.program.for_each_access(index,
                                      [&](const Access& access) { touch(access, profile.timeline.timings[index]); });
    }
    touch_entries(part.outputs, true, profile.timeline.end_of(number));
  }
  for (const Life& life : lives) coverage.add(life.written, life.last_read);
  return coverage.series();
}

}  // namespace systola
