#include "compiler/schedule/interleave.h"

#include <algorithm>
#include <array>
#include <limits>

#include "compiler/schedule/cycle_model.h"
#include "compiler/schedule/dependences.h"

namespace systola {
namespace {

/// A MatMul uses the weights that were loaded before it, so the two units' instructions keep their order.
Stream lane_of(Stream stream) {
  return stream == static_cast<Stream>(Unit::Weights) ? static_cast<Stream>(Unit::Array) : stream;
}

/// How many cycles before its start an instruction should be decoded. The next tile's LoadWeights comes after this
/// tile's last MatMul and needs N + 1 cycles, so the array's instructions must run that much further ahead.
int64_t lead_cycles(Unit unit, const Architecture& arch) {
  if (unit == Unit::Array) return 2 * arch.array_size + 32;
  return unit == Unit::Vector ? 0 : 24;
}

}  // namespace

Listing interleave(const Listing& listing, const Architecture& arch, const Bus& bus) {
  const Program& program = listing.program;
  const Dependences dependences(program, listing.streams);
  std::array<std::vector<int32_t>, kStreamCount> lanes;  // each with its next instruction last
  for (auto index = static_cast<int32_t>(program.size()); index-- > 0;) {
    lanes[lane_of(listing.streams[index])].push_back(index);
  }

  CycleModel model(arch, bus);
  std::vector<bool> placed(program.size());
  Listing result;
  while (result.size() < program.size()) {
    // The earliest instruction that is left never waits for another, so there is always a choice.
    std::vector<int32_t>* best = nullptr;
    int64_t soonest = std::numeric_limits<int64_t>::max();
    for (std::vector<int32_t>& lane : lanes) {
      if (lane.empty()) continue;
      const Instruction& instruction = program[lane.back()];
      const Unit unit = unit_of(instruction);
      const int64_t lead = lead_cycles(unit, arch);
      if (model.free_cycle(unit) - lead >= soonest) continue;
      const std::span<const int32_t> earlier = dependences.of(lane.back());
      if (!std::all_of(earlier.begin(), earlier.end(), [&](int32_t index) -> bool { return placed[index]; })) continue;
      const int64_t due = model.earliest_start(instruction).cycle - lead;
      if (due < soonest) {
        soonest = due;
        best = &lane;
      }
    }
    const int32_t index = best->back();
    best->pop_back();
    placed[index] = true;
    model.issue(program[index]);
    result.append(program[index], listing.layers[index], listing.streams[index]);
  }
  return result;
}

}  // namespace systola
