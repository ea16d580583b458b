#pragma once

#include <cstdint>
#include <vector>

namespace systola {

/// The addresses from `begin` up to, but without, `end`.
struct Extent {
  int64_t begin = 0;
  int64_t end = 0;

  bool operator==(const Extent&) const = default;
  int64_t size() const { return end - begin; }
};

/// The steps from `first` to `last`, both included.
struct Lifetime {
  int first = 0;
  int last = 0;
};

/// Which addresses of one memory are taken at each step. It sees sizes and lifetimes, never operators.
class MemoryPlan {
 public:
  explicit MemoryPlan(int steps) : taken_(steps) {}

  /// The parts of `area` that are free for the whole lifetime, in rising order.
  std::vector<Extent> gaps(Lifetime lifetime, Extent area) const;

  void take(Extent extent, Lifetime lifetime);
  void release(Extent extent, Lifetime lifetime);

  int64_t taken_vectors(int step) const;
  /// One past the highest address taken at this step; 0 if none is.
  int64_t top(int step) const;

 private:
  std::vector<std::vector<Extent>> taken_;
};

int64_t largest_size(const std::vector<Extent>& extents);

}  // namespace systola
