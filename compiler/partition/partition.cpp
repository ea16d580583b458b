#include "compiler/partition/partition.h"

#include <algorithm>

#include "compiler/partition/pack_inputs.h"
#include "compiler/partition/sides.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

/// A tensor without elements is known already, and no port could hold it.
void make_empty_results_constant(Graph& graph) {
  for (Value& value : graph.values) {
    if (element_count(value.type.shape) > 0) continue;
    value.constant = std::make_shared<const Tensor>(Tensor{value.type.element, value.type.shape});
  }
  std::erase_if(graph.inputs, [&](ValueId id) { return graph.constant(id) != nullptr; });
  std::erase_if(graph.nodes, [&](const Node& node) { return graph.constant(node.result) != nullptr; });
}

/// The nodes of one side. Its inputs and outputs keep the model's order, ahead of those that only join the sides.
Graph extract(const Graph& graph, const Sides& sides, Side side) {
  Graph part{.values = graph.values};
  std::vector<bool> read_here(graph.values.size());
  std::vector<bool> wanted(graph.values.size());
  std::vector<bool> made_here(graph.values.size());
  for (const Node& node : graph.nodes) {
    made_here[node.result] = sides[node.result] == side;
    if (made_here[node.result]) part.nodes.push_back(node);
    for (const ValueId id : node.inputs) (made_here[node.result] ? read_here : wanted)[id] = true;
  }
  for (const ValueId id : graph.outputs) {
    const bool is_ours = graph.constant(id) != nullptr ? side == Side::After : made_here[id];
    if (is_ours && std::ranges::count(part.outputs, id) == 0) part.outputs.push_back(id);
    wanted[id] = false;
  }
  for (const ValueId id : graph.inputs) {
    if (read_here[id]) part.inputs.push_back(id);
  }
  for (const Node& node : graph.nodes) {
    if (made_here[node.result] && wanted[node.result]) part.outputs.push_back(node.result);
    if (!made_here[node.result] && read_here[node.result]) part.inputs.push_back(node.result);
  }
  remove_unused(part);
  return part;
}

std::string list_operators(const Graph& graph) {
  std::vector<std::string> origins;
  for (const Node& node : graph.nodes) {
    const std::string origin = printable(node.origin);
    if (origin != kPackingOrigin && std::ranges::count(origins, origin) == 0) origins.push_back(origin);
  }
  return join(origins, ", ");
}

std::string list_tensors(const Graph& graph, const std::vector<ValueId>& ids) {
  std::vector<std::string> tensors;
  tensors.reserve(ids.size());
  for (const ValueId id : ids) {
    tensors.push_back(fmt::format("'{}' {}", printable(graph.name(id)), to_string(graph.shape(id))));
  }
  return join(tensors, ", ");
}

void describe_host_work(Partition& parts) {
  std::vector<std::string>& notes = parts.host_notes;
  const std::string before = list_operators(parts.before);
  const std::string after = list_operators(parts.after);
  if (parts.array.outputs.empty()) {
    notes.push_back(fmt::format("Nothing is left for the array{}{}, so a Tensil driver cannot run this model.",
                                before.empty() ? "" : " once the host has run ", before));
    return;
  }
  if (!before.empty()) {
    notes.push_back(fmt::format("The host runs {} before the array. A Tensil driver does not, and must supply {}.",
                                before, list_tensors(parts.array, parts.array.inputs)));
  }
  if (!parts.after.outputs.empty()) {
    notes.push_back(fmt::format("The host {} after the array. A Tensil driver does not, and sees {}.",
                                after.empty() ? "adds the constant outputs" : "runs " + after,
                                list_tensors(parts.array, parts.array.outputs)));
  }
}

}  // namespace

Partition partition(const Graph& graph, const Target& target, bool host_ops) {
  Graph whole = graph;
  make_empty_results_constant(whole);
  remove_unused(whole);
  Sides sides = assign_sides(whole, host_ops);
  Partition parts;
  if (target.has(Capability::PackedPorts)) parts.host_notes = pack_inputs(whole, sides, target, host_ops);
  parts.before = extract(whole, sides, Side::Before);
  parts.array = extract(whole, sides, Side::Array);
  parts.after = extract(whole, sides, Side::After);
  describe_host_work(parts);
  return parts;
}

}  // namespace systola
