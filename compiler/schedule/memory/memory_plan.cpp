#include "compiler/schedule/memory/memory_plan.h"

#include <algorithm>

namespace systola {

std::vector<Extent> MemoryPlan::gaps(Lifetime lifetime, Extent area) const {
  std::vector<Extent> taken;
  for (int step = lifetime.first; step <= lifetime.last; ++step) {
    taken.insert(taken.end(), taken_[step].begin(), taken_[step].end());
  }
  std::sort(taken.begin(), taken.end(), [](Extent a, Extent b) { return a.begin < b.begin; });
  std::vector<Extent> gaps;
  int64_t next = area.begin;
  for (const Extent extent : taken) {
    const int64_t end = std::min(extent.begin, area.end);
    if (end > next) gaps.push_back({next, end});
    next = std::max(next, extent.end);
  }
  if (area.end > next) gaps.push_back({next, area.end});
  return gaps;
}

void MemoryPlan::take(Extent extent, Lifetime lifetime) {
  for (int step = lifetime.first; step <= lifetime.last; ++step) taken_[step].push_back(extent);
}

void MemoryPlan::release(Extent extent, Lifetime lifetime) {
  for (int step = lifetime.first; step <= lifetime.last; ++step) std::erase(taken_[step], extent);
}

int64_t MemoryPlan::taken_vectors(int step) const {
  int64_t total = 0;
  for (const Extent extent : taken_[step]) total += extent.size();
  return total;
}

int64_t MemoryPlan::top(int step) const {
  int64_t top = 0;
  for (const Extent extent : taken_[step]) top = std::max(top, extent.end);
  return top;
}

int64_t largest_size(const std::vector<Extent>& extents) {
  int64_t largest = 0;
  for (const Extent extent : extents) largest = std::max(largest, extent.size());
  return largest;
}

}  // namespace systola
