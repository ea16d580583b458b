#include "graph/graph.h"

namespace systola {

std::vector<int> count_readers(const Graph& graph) {
  std::vector<int> readers(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) ++readers[id];
  }
  for (const ValueId id : graph.outputs) ++readers[id];
  return readers;
}

void remove_unused(Graph& graph) {
  std::vector<bool> used(graph.values.size());
  for (const ValueId id : graph.inputs) used[id] = true;
  for (const ValueId id : graph.outputs) used[id] = true;
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    if (!used[graph.nodes[i].result]) continue;
    for (const ValueId id : graph.nodes[i].inputs) used[id] = true;
  }
  std::erase_if(graph.nodes, [&](const Node& node) { return !used[node.result]; });

  std::vector<ValueId> renumbered(graph.values.size());
  std::vector<Value> values;
  for (size_t id = 0; id < used.size(); ++id) {
    renumbered[id] = static_cast<ValueId>(values.size());
    if (used[id]) values.push_back(std::move(graph.values[id]));
  }
  graph.values = std::move(values);
  for (ValueId& id : graph.inputs) id = renumbered[id];
  for (ValueId& id : graph.outputs) id = renumbered[id];
  for (Node& node : graph.nodes) {
    for (ValueId& id : node.inputs) id = renumbered[id];
    node.result = renumbered[node.result];
  }
}

}  // namespace systola
