#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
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
///
/// It is a segment tree over the steps, whose nodes hold only the edges of what is taken. Neighbours' edges cancel, so
/// the work depends on how fragmented the memory is, and hardly on how many things it holds or how long they live.
class MemoryPlan {
 public:
  explicit MemoryPlan(int steps) : steps_(steps), nodes_(size_t{2} * steps) {}

  /// The parts of `area` that are free for the whole lifetime, in rising order.
  std::vector<Extent> gaps(Lifetime lifetime, Extent area) const;

  void take(Extent extent, Lifetime lifetime) { add(extent, lifetime, 1); }
  void release(Extent extent, Lifetime lifetime) { add(extent, lifetime, -1); }

  int64_t taken_vectors(int step) const;
  /// One past the highest address taken at this step; 0 if none is.
  int64_t top(int step) const;

 private:
  /// By address, how many extents begin there less how many end.
  using Edges = std::map<int64_t, int>;
  struct Node {
    Edges lasting;   ///< of what lives through all the node's steps, and not all its parent's
    Edges starting;  ///< of what is first alive at one of them
  };

  void add(Extent extent, Lifetime lifetime, int count);
  /// The addresses that are taken at some step of the lifetime, in rising order.
  std::vector<Extent> taken(Lifetime lifetime) const;

  int steps_;
  std::vector<Node> nodes_;
};

int64_t largest_size(const std::vector<Extent>& extents);

}  // namespace systola
