// Chooses sides by a minimum cut. The source's side is the host: a node pays for the side that it lies on, and a tensor
// pays once for leaving the array and once for each program that it enters.

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SmallVector.h>

#include "compiler/partition/costs.h"
#include "compiler/partition/min_cut.h"
#include "compiler/partition/stages.h"
#include "compiler/simplify/products.h"

namespace systola {
namespace {

int64_t nanoseconds(double seconds) { return static_cast<int64_t>(seconds * 1e9); }

/// Each node as early as its side allows. A node of neither side waits for nothing.
Stages earliest_stages(const Graph& graph, const Marks& on_host, const Marks& on_array) {
  Stages stages(graph.values.size());
  for (const Node& node : graph.nodes) {
    int& stage = stages[node.result];
    for (const ValueId id : node.inputs) stage = std::max(stage, stages[id]);
    if (is_array_stage(stage) ? on_host[node.result] : on_array[node.result]) ++stage;
  }
  return stages;
}

class SideChooser {
 public:
  SideChooser(const Graph& graph, const Marks& on_host, const Target& target)
      : graph_(graph), target_(target), vertices_(graph.values.size(), MinCut::kSource) {
    const Marks on_array =
        mark_results(graph, [&](const Node& node) { return is_product(node) && !on_host[node.result]; });
    stages_ = earliest_stages(graph, on_host, on_array);
    const std::vector<double> seconds = array_seconds(graph, on_host, target);
    for (const Node& node : graph.nodes) {
      if (on_host[node.result]) continue;
      const int vertex = vertices_[node.result] = on_array[node.result] ? MinCut::kSink : cut_.add_vertex();
      if (vertex == MinCut::kSink) continue;
      cut_.add_edge(MinCut::kSource, vertex, nanoseconds(seconds[node.result]));
      cut_.add_edge(vertex, MinCut::kSink, nanoseconds(host_seconds(graph, node, target)));
    }
  }

  Marks choose_array_nodes() {
    std::vector<llvm::SmallVector<ValueId, 2>> readers(graph_.values.size());
    for (const Node& node : graph_.nodes) {
      for (const ValueId id : node.inputs) readers[id].push_back(node.result);
    }
    Marks is_output(graph_.values.size());
    for (const ValueId id : graph_.outputs) is_output[id] = true;
    for (ValueId id = 0; id < std::ssize(readers); ++id) {
      if (graph_.constant(id) == nullptr) charge_crossings(id, readers[id], is_output[id]);
    }
    const std::vector<bool> is_host = cut_.solve();
    return mark_results(graph_, [&](const Node& node) { return !is_host[vertices_[node.result]]; });
  }

 private:
  /// The program in which a node would run if it were on the array.
  int program_of(ValueId id) const { return stages_[id] / 2; }

  void charge_crossings(ValueId id, llvm::ArrayRef<ValueId> readers, bool is_output) {
    const int64_t cost = nanoseconds(crossing_seconds(graph_.shape(id), target_));
    // On the host's side if the host needs the tensor, for itself or for a later program.
    const int unpacked = cut_.add_vertex();
    cut_.add_edge(unpacked, vertices_[id], cost);
    if (is_output) cut_.add_edge(MinCut::kSource, unpacked, MinCut::kNever);
    // For each program, a vertex on the array's side if that program reads the tensor.
    llvm::MapVector<int, int> packed;
    for (const ValueId reader : readers) {
      const bool is_later = program_of(reader) > program_of(id);
      cut_.add_edge(is_later ? MinCut::kSource : vertices_[reader], unpacked, MinCut::kNever);
      const auto [entry, is_new] = packed.insert({program_of(reader), 0});
      if (is_new) {
        entry->second = cut_.add_vertex();
        cut_.add_edge(is_later ? MinCut::kSource : vertices_[id], entry->second, cost);
      }
      cut_.add_edge(entry->second, vertices_[reader], MinCut::kNever);
    }
  }

  const Graph& graph_;
  const Target& target_;
  MinCut cut_;
  std::vector<int> vertices_;  ///< for each value, that of its node
  Stages stages_;              ///< as far as the nodes without a choice decide them
};

}  // namespace

Stages fastest_stages(const Graph& graph, const Marks& on_host, const Target& target) {
  const Marks on_array = SideChooser(graph, on_host, target).choose_array_nodes();
  Marks others = on_array;
  others.flip();
  return earliest_stages(graph, others, on_array);
}

}  // namespace systola
