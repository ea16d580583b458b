#include "compiler/partition/partition.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "compiler/partition/array_support.h"
#include "compiler/partition/describe.h"
#include "compiler/partition/pack_inputs.h"
#include "compiler/partition/pixels/pack_pixels.h"
#include "compiler/partition/stages.h"
#include "compiler/simplify/squares.h"
#include "compiler/simplify/transformers/prepare.h"
#include "graph/inference/producers.h"
#include "graph/run_time_sizes.h"

namespace systola {
namespace {

/// A tensor without elements is known already, and no port could hold it.
void make_empty_results_constant(Graph& graph) {
  for (Value& value : graph.values) {
    if (!llvm::is_contained(value.type.shape, 0) || has_run_time_size(value.type.shape)) continue;
    value.constant = std::make_shared<const Tensor>(Tensor{value.type.element, value.type.shape});
  }
  std::erase_if(graph.inputs, [&](ValueId id) { return graph.constant(id) != nullptr; });
  std::erase_if(graph.nodes, [&](const Node& node) { return graph.constant(node.result) != nullptr; });
}

Stages assign_stages(const Graph& graph, const Target& target, HostOps host_ops, const std::set<std::string>& moved) {
  if (host_ops == HostOps::Never) return stages_at_ends(graph, Marks(graph.values.size()), target, false);
  const Marks host_only =
      mark_results(graph, [&](const Node& node) { return array_obstacle(graph, node, target).has_value(); });
  const Marks delicate = mark_delicate(graph, host_only);
  const Marks on_host = mark_results(graph, [&](const Node& node) {
    return host_only[node.result] || delicate[node.result] || moved.contains(graph.name(node.result));
  });
  const Marks middle = mark_middle(graph);
  const auto splits_the_array = [&](const Node& node) { return on_host[node.result] && middle[node.result]; };
  if (host_ops == HostOps::AtEnds || llvm::none_of(graph.nodes, splits_the_array)) {
    return stages_at_ends(graph, on_host, target, true);
  }
  return fastest_stages(graph, on_host, target);
}

/// One stage, in terms of the whole graph.
struct Selection {
  std::vector<const Node*> nodes;
  llvm::SetVector<ValueId> inputs;
  llvm::SetVector<ValueId> outputs;
};

/// Inputs and outputs keep the model's order, ahead of those that only join the stages. The last stage is the host's,
/// and gives the outputs that are constant.
std::vector<Selection> select_stages(const Graph& graph, const Stages& stages) {
  const int last = stages.empty() ? 0 : std::ranges::max(stages);
  std::vector<Selection> selections(std::max(2, round_up(last, 2)) + 1);
  const std::vector<const Node*> producers = find_producers(graph);
  std::vector<llvm::SmallSetVector<int, 2>> other_readers(graph.values.size());
  for (const Node& node : graph.nodes) {
    const int stage = stages[node.result];
    selections[stage].nodes.push_back(&node);
    for (const ValueId id : node.inputs) {
      if (producers[id] == nullptr || stages[id] != stage) other_readers[id].insert(stage);
    }
  }
  for (const ValueId id : graph.outputs) {
    if (graph.constant(id) != nullptr) selections.back().outputs.insert(id);
    if (producers[id] != nullptr) selections[stages[id]].outputs.insert(id);
  }
  const auto hand_on = [&](ValueId id) {
    for (const int stage : other_readers[id]) selections[stage].inputs.insert(id);
  };
  llvm::for_each(graph.inputs, hand_on);
  for (const Node& node : graph.nodes) {
    if (!other_readers[node.result].empty()) selections[stages[node.result]].outputs.insert(node.result);
    hand_on(node.result);
  }
  return selections;
}

Graph extract(const Graph& graph, const Selection& selection) {
  Graph part;
  llvm::DenseMap<ValueId, ValueId> renumbered;
  const auto own = [&](ValueId id) {
    const auto [entry, is_new] = renumbered.try_emplace(id, part.values.size());
    if (is_new) part.values.push_back(graph.values[id]);
    return entry->second;
  };
  for (const ValueId id : selection.inputs) part.inputs.push_back(own(id));
  for (const Node* original : selection.nodes) {
    Node& node = part.nodes.emplace_back(*original);
    for (ValueId& id : node.inputs) id = own(id);
    node.result = own(node.result);
  }
  for (const ValueId id : selection.outputs) part.outputs.push_back(own(id));
  return part;
}

}  // namespace

Partition partition(const Graph& graph, const Target& target, HostOps host_ops, const std::set<std::string>& moved,
                    bool may_pack_pixels) {
  Graph whole = graph;
  if (target.has(Capability::ComputedWeights)) prepare_transformers(whole, host_ops != HostOps::Never);
  make_empty_results_constant(whole);
  if (host_ops == HostOps::Never) multiply_all_squares(whole);
  remove_unused(whole);
  Stages stages = assign_stages(whole, target, host_ops, moved);
  Partition result;
  const bool host_packs = target.has(Capability::PackedPorts);
  const bool host_computes = host_ops != HostOps::Never;
  // The first layer's result is packed first, since that decides which taps its input should hold.
  if (may_pack_pixels) {
    const Marks from_host = host_packs ? mark_from_host(whole, stages, host_computes) : Marks(whole.values.size());
    result.has_packed_pixels = pack_pixels(whole, stages, from_host, target);
  }
  if (host_packs) result.host_notes = pack_inputs(whole, stages, target, host_computes);
  const std::vector<Selection> selections = select_stages(whole, stages);
  for (int stage = 0; stage < std::ssize(selections); ++stage) {
    if (selections[stage].outputs.empty()) continue;
    result.parts.push_back({is_array_stage(stage), extract(whole, selections[stage])});
  }
  describe_host_work(result, target);
  return result;
}

}  // namespace systola
