// Dinic's algorithm for the greatest flow, whose full edges are the cut.

#include "compiler/partition/min_cut.h"

#include <algorithm>

namespace systola {

int MinCut::add_vertex() {
  leaving_.emplace_back();
  return static_cast<int>(leaving_.size()) - 1;
}

void MinCut::add_edge(int from, int to, int64_t cost) {
  leaving_[from].push_back(static_cast<int>(edges_.size()));
  edges_.push_back({to, cost});
  leaving_[to].push_back(static_cast<int>(edges_.size()));
  edges_.push_back({from, 0});
}

std::vector<bool> MinCut::solve() {
  while (find_levels()) {
    next_.assign(leaving_.size(), 0);
    while (push(kSource, kNever) > 0) {
    }
  }
  std::vector<bool> reached(levels_.size());
  for (size_t vertex = 0; vertex < reached.size(); ++vertex) reached[vertex] = levels_[vertex] >= 0;
  return reached;
}

/// Gives each vertex its distance from the source over edges with room, and says whether that reaches the sink.
bool MinCut::find_levels() {
  levels_.assign(leaving_.size(), -1);
  levels_[kSource] = 0;
  std::vector<int> queue = {kSource};
  for (size_t i = 0; i < queue.size(); ++i) {
    for (const int index : leaving_[queue[i]]) {
      const Edge& edge = edges_[index];
      if (edge.room == 0 || levels_[edge.to] >= 0) continue;
      levels_[edge.to] = levels_[queue[i]] + 1;
      queue.push_back(edge.to);
    }
  }
  return levels_[kSink] >= 0;
}

int64_t MinCut::push(int vertex, int64_t most) {
  if (vertex == kSink) return most;
  for (size_t& next = next_[vertex]; next < leaving_[vertex].size(); ++next) {
    const int index = leaving_[vertex][next];
    Edge& edge = edges_[index];
    if (edge.room == 0 || levels_[edge.to] != levels_[vertex] + 1) continue;
    if (const int64_t pushed = push(edge.to, std::min(most, edge.room)); pushed > 0) {
      edge.room -= pushed;
      edges_[index ^ 1].room += pushed;
      return pushed;
    }
  }
  return 0;
}

}  // namespace systola
