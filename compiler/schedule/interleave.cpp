#include "compiler/schedule/interleave.h"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "compiler/schedule/cost/cycle_model.h"
#include "compiler/schedule/dependences.h"

namespace systola {
namespace {

/// A MatMul uses the weights that were loaded before it, so the two units' instructions keep their order.
Stream lane_of(Stream stream) {
  return stream == static_cast<Stream>(Unit::Weights) ? static_cast<Stream>(Unit::Array) : stream;
}

/// How many cycles before its start an instruction should be decoded. The next tile's LoadWeights comes after this
/// tile's last MatMul and needs N + 1 cycles, so the array's instructions must run that much further ahead.
int64_t lead_cycles(Unit unit, const Target& target) {
  if (unit == Unit::Array) return 2 * target.array_size + 32;
  return unit == Unit::Vector ? 0 : 24;
}

struct Lane {
  std::vector<int32_t> waiting;             ///< with the next instruction last
  std::optional<CycleModel::Decoded> next;  ///< that one, once all it depends on is placed
};

}  // namespace

Listing interleave(const Listing& listing, const Target& target) {
  const Program& program = listing.program;
  const Dependences dependences(program, listing.streams);
  std::array<Lane, kStreamCount> lanes;
  for (auto index = static_cast<int32_t>(program.size()); index-- > 0;) {
    lanes[lane_of(listing.streams[index])].waiting.push_back(index);
  }

  CycleModel model(target);
  std::vector<uint8_t> placed(program.size());
  const auto is_ready = [&](Lane& lane) {
    if (lane.next || lane.waiting.empty()) return lane.next.has_value();
    for (const int32_t earlier : dependences.of(lane.waiting.back())) {
      if (placed[earlier] == 0) return false;
    }
    lane.next = model.decode(program[lane.waiting.back()]);
    return true;
  };

  Listing result;
  result.reserve(program.size());
  while (result.size() < program.size()) {
    // The earliest instruction that is left never waits for another, so there is always a choice.
    Lane* best = nullptr;
    int64_t soonest = std::numeric_limits<int64_t>::max();
    for (Lane& lane : lanes) {
      if (!is_ready(lane)) continue;
      const int64_t lead = lead_cycles(lane.next->unit, target);
      if (model.free_cycle(lane.next->unit) - lead >= soonest) continue;
      const int64_t due = model.earliest_start(*lane.next).cycle - lead;
      if (due < soonest) {
        soonest = due;
        best = &lane;
      }
    }
    const int32_t index = best->waiting.back();
    model.issue(*best->next);
    best->waiting.pop_back();
    best->next.reset();
    placed[index] = 1;
    result.append(program[index], listing.layers[index], listing.streams[index]);
  }
  return result;
}

}  // namespace systola
