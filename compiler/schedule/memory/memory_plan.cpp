#include "compiler/schedule/memory/memory_plan.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <utility>

namespace systola {
namespace {

/// Visits the fewest nodes of a tree over `steps` leaves that cover the steps from `begin` up to `end`.
template <typename Visit>
void for_each_node_over(int steps, int begin, int end, Visit visit) {
  for (begin += steps, end += steps; begin < end; begin /= 2, end /= 2) {
    if (begin % 2 == 1) visit(begin++);
    if (end % 2 == 1) visit(--end);
  }
}

template <typename Visit>
void for_each_node_above(int steps, int step, Visit visit) {
  for (int node = steps + step; node > 0; node /= 2) visit(node);
}

}  // namespace

void MemoryPlan::add(Extent extent, Lifetime lifetime, int count) {
  const auto add_to = [&](Edges& edges) {
    if ((edges[extent.begin] += count) == 0) edges.erase(extent.begin);
    if ((edges[extent.end] -= count) == 0) edges.erase(extent.end);
  };
  for_each_node_over(steps_, lifetime.first, lifetime.last + 1, [&](int node) { add_to(nodes_[node].lasting); });
  for_each_node_above(steps_, lifetime.first, [&](int node) { add_to(nodes_[node].starting); });
}

std::vector<Extent> MemoryPlan::taken(Lifetime lifetime) const {
  // Whatever meets a lifetime is either alive at its first step, or starts at a later one.
  llvm::SmallVector<std::pair<int64_t, int>, 32> edges;
  for_each_node_above(steps_, lifetime.first, [&](int node) { llvm::append_range(edges, nodes_[node].lasting); });
  for_each_node_over(steps_, lifetime.first + 1, lifetime.last + 1,
                     [&](int node) { llvm::append_range(edges, nodes_[node].starting); });
  llvm::sort(edges, [](auto a, auto b) { return std::pair(a.first, -a.second) < std::pair(b.first, -b.second); });
  std::vector<Extent> extents;
  int depth = 0;
  for (const auto& [address, change] : edges) {
    if (depth == 0) extents.push_back({address, address});
    depth += change;
    extents.back().end = address;
  }
  return extents;
}

std::vector<Extent> MemoryPlan::gaps(Lifetime lifetime, Extent area) const {
  std::vector<Extent> gaps;
  int64_t next = area.begin;
  for (const Extent extent : taken(lifetime)) {
    const int64_t end = std::min(extent.begin, area.end);
    if (end > next) gaps.push_back({next, end});
    next = std::max(next, extent.end);
  }
  if (area.end > next) gaps.push_back({next, area.end});
  return gaps;
}

int64_t MemoryPlan::taken_vectors(int step) const {
  int64_t total = 0;
  for (const Extent extent : taken({step, step})) total += extent.size();
  return total;
}

int64_t MemoryPlan::top(int step) const {
  const std::vector<Extent> extents = taken({step, step});
  return extents.empty() ? 0 : extents.back().end;
}

int64_t largest_size(const std::vector<Extent>& extents) {
  int64_t largest = 0;
  for (const Extent extent : extents) largest = std::max(largest, extent.size());
  return largest;
}

}  // namespace systola
