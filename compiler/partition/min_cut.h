#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace systola {

/// Splits vertices between a source's side and a sink's, so that the edges from the first to the second cost least.
class MinCut {
 public:
  static constexpr int kSource = 0;
  static constexpr int kSink = 1;
  /// The cost of an edge that must not be cut.
  static constexpr int64_t kNever = int64_t{1} << 60;

  int add_vertex();
  void add_edge(int from, int to, int64_t cost);

  /// For each vertex, whether it lies on the source's side. Of equal cuts, the one that puts fewest there.
  std::vector<bool> solve();

 private:
  struct Edge {
    int to;
    int64_t room;
  };

  bool find_levels();
  int64_t push(int vertex, int64_t most);

  std::vector<Edge> edges_;  ///< each beside its reverse
  std::vector<std::vector<int>> leaving_{2};
  std::vector<int> levels_;
  std::vector<size_t> next_;
};

}  // namespace systola
