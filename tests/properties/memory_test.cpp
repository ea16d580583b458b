// Nothing that is alive shares an address with anything else that is.

#include <algorithm>

#include "compiler/compile.h"
#include "compiler/schedule/memory/memory_plan.h"
#include "compiler/schedule/schedule.h"
#include "tests/compiler/lower/random_model.h"
#include "tests/properties/property.h"

namespace systola {
namespace {

struct Claim {
  Extent extent;
  Lifetime lifetime;
};

bool meet(Extent a, Extent b) { return a.begin < b.end && b.begin < a.end; }
bool meet(Lifetime a, Lifetime b) { return a.first <= b.last && b.first <= a.last; }

/// The gaps, found one address at a time.
std::vector<Extent> slow_gaps(const std::vector<Claim>& claims, Lifetime lifetime, Extent area) {
  std::vector<Extent> gaps;
  for (int64_t at = area.begin; at < area.end; ++at) {
    const auto holds = [&](const Claim& claim) {
      return meet(claim.extent, {at, at + 1}) && meet(claim.lifetime, lifetime);
    };
    if (std::ranges::any_of(claims, holds)) continue;
    if (gaps.empty() || gaps.back().end != at) gaps.push_back({at, at});
    ++gaps.back().end;
  }
  return gaps;
}

PROPERTY(MemoryPlan, OffersExactlyWhatIsFree) {
  const int steps = any_choice(1, 20);
  MemoryPlan plan(steps);
  std::vector<Claim> claims;
  for (int turns = any_choice(1, 30); turns > 0; --turns) {
    const int first = any_choice(0, steps - 1);
    const Lifetime lifetime{first, any_choice(first, steps - 1)};
    const Extent area{any_between(0, 8), any_between(8, 40)};
    const std::vector<Extent> gaps = plan.gaps(lifetime, area);
    require(gaps == slow_gaps(claims, lifetime, area), [&] { return "after " + std::to_string(claims.size()); });
    if (!gaps.empty() && any_choice(0, 3) > 0) {
      const Extent gap = gaps[any_choice(0, std::ssize(gaps) - 1)];
      const int64_t begin = any_between(gap.begin, gap.end - 1);
      claims.push_back({{begin, any_between(begin + 1, std::min(gap.end, begin + 6))}, lifetime});
      plan.take(claims.back().extent, lifetime);
    } else if (!claims.empty()) {
      const auto claim = claims.begin() + any_choice(0, std::ssize(claims) - 1);
      plan.release(claim->extent, claim->lifetime);
      claims.erase(claim);
    }
  }
}

/// From the first layer that uses each buffer to the last. Inputs are there from the start, and outputs to the end.
std::vector<Lifetime> lifetimes_of(const MachineNetwork& network) {
  const auto steps = static_cast<int>(network.layers.size());
  std::vector<Lifetime> lifetimes(network.buffers.size(), {steps, -1});
  const auto use = [&](BufferId id, int step) {
    lifetimes[id] = {std::min(lifetimes[id].first, step), std::max(lifetimes[id].last, step)};
  };
  for (int step = 0; step < steps; ++step) {
    for (const Tap& tap : network.layers[step].outline.taps) use(tap.source, step);
    for (const Action& action : network.layers[step].actions) {
      if (const auto* store = std::get_if<action::Store>(&action)) use(store->buffer, step);
    }
  }
  for (const BoundPort& port : network.inputs) use(port.buffer, 0);
  for (const BoundPort& port : network.outputs) use(port.buffer, steps - 1);
  return lifetimes;
}

void check_placement(const Schedule& schedule, const MachineNetwork& network) {
  const auto evidence = [&] { return print_schedule(schedule, network); };
  const Placement& placement = schedule.placement;
  const std::vector<Lifetime> lifetimes = lifetimes_of(network);
  std::vector<std::pair<Memory, Claim>> claims{
      {Memory::Local, {{0, placement.constant_vectors}, {0, static_cast<int>(network.layers.size())}}}};
  for (size_t id = 0; id < network.buffers.size(); ++id) {
    const Home& home = placement.homes[id];
    if (network.buffers[id].kind == BufferKind::Constant) continue;
    claims.push_back({home.memory, {{home.base, home.base + home.vectors(network.buffers[id])}, lifetimes[id]}});
  }
  for (int step = 0; step < std::ssize(network.layers); ++step) {
    for (const Extent staging : placement.rooms[step].free) claims.push_back({Memory::Local, {staging, {step, step}}});
  }
  for (size_t i = 0; i < claims.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const auto& [memory, claim] = claims[i];
      const auto& [other_memory, other] = claims[j];
      require(memory != other_memory || !meet(claim.extent, other.extent) || !meet(claim.lifetime, other.lifetime),
              evidence);
    }
  }
}

PROPERTY(Placement, NeverOverlaps) {
  const RandomModel model(1, any_choice);
  const Architecture arch{.array_size = any_choice(2, 9), .local_depth = any_choice(16, 128) << any_choice(0, 5)};
  CompileObserver observer;
  observer.scheduled = check_placement;
  compile(model.graph(), arch, {}, observer);
}

}  // namespace
}  // namespace systola
