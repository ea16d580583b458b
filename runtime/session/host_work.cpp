#include "runtime/session/host_work.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "graph/run_time_sizes.h"
#include "runtime/session/port_codec.h"

namespace systola {
namespace {

bool contains(const std::vector<ValueId>& ids, ValueId id) { return std::ranges::find(ids, id) != ids.end(); }

bool is_traceable(const Graph& graph, const Node& node) {
  const auto can_be_numbered = [&](ValueId id) {
    const TensorType& type = graph.values[id].type;
    return is_floating(type.element) && !has_run_time_size(type.shape) && element_count(type.shape) > 0 &&
           element_count(type.shape) < kMostTracedElements;
  };
  return only_moves(node.operation) && can_be_numbered(node.result) &&
         std::ranges::all_of(node.inputs, can_be_numbered);
}

/// The part of the graph that leads from these values to those.
Graph part_between(Graph graph, std::vector<ValueId> inputs, std::vector<ValueId> outputs) {
  std::erase_if(graph.nodes, [&](const Node& node) { return contains(inputs, node.result); });
  for (const ValueId id : inputs) graph.values[id].constant = nullptr;
  graph.inputs = std::move(inputs);
  graph.outputs = std::move(outputs);
  remove_unused(graph);
  return graph;
}

void drop_unread_inputs(Graph& graph) {
  remove_unused(graph);
  const std::vector<int> readers = count_readers(graph);
  std::erase_if(graph.inputs, [&](ValueId id) { return readers[id] == 0; });
}

class Divider {
 public:
  Divider(const Metadata& metadata, std::vector<Graph> graphs, const Architecture& arch) : arch_(arch), gaps_(1) {
    auto graph = graphs.begin();
    for (const RunStep& step : metadata.steps) {
      if (const auto* program = std::get_if<ProgramStep>(&step)) {
        gaps_.back().inputs = program->inputs;
        gaps_.push_back({.outputs = program->outputs});
        for (const Port& port : program->inputs) ++readers_[port.name];
        for (const Port& port : program->outputs) readers_.try_emplace(port.name);
        continue;
      }
      for (const ValueId id : graph->inputs) ++readers_[graph->name(id)];
      for (const ValueId id : graph->outputs) readers_.try_emplace(graph->name(id));
      gaps_.back().graphs.push_back(std::move(*graph++));
    }
    for (const TensorType& type : metadata.inputs) readers_.try_emplace(type.name);
    for (const TensorType& type : metadata.outputs) ++readers_[type.name];
  }

  std::vector<HostWork> run() && {
    for (HostWork& gap : gaps_) {
      for (size_t i = 0; i < gap.outputs.size(); ++i) gap.unpacked.push_back({gap.outputs[i].name, {i}});
      for (size_t i = 0; i < gap.inputs.size(); ++i) gap.packed.push_back({gap.inputs[i].name, {i}});
      if (gap.graphs.empty()) continue;
      take_last_moves(gap.graphs.back(), gap);
      take_first_moves(gap.graphs.front(), gap);
      std::erase_if(gap.graphs, [](const Graph& graph) { return graph.outputs.empty(); });
      for (const Graph& graph : gap.graphs) {
        for (const ValueId id : graph.inputs) {
          if (readers_[graph.name(id)] == 1) gap.read_once.insert(graph.name(id));
        }
      }
    }
    return std::move(gaps_);
  }

 private:
  /// Gives a value that was private to its graph a name that no step hands on yet.
  void publish(Graph& graph, ValueId id) {
    if (contains(graph.inputs, id) || contains(graph.outputs, id)) return;
    std::string& name = graph.values[id].type.name;
    while (!readers_.try_emplace(name).second) name += '_';
  }

  /// The moves that make a port's tensor out of one other.
  void take_last_moves(Graph& graph, HostWork& gap) {
    std::vector<ValueId> origins(graph.values.size());
    std::iota(origins.begin(), origins.end(), 0);
    for (const Node& node : graph.nodes) {
      const auto has_same_origin = [&](ValueId id) { return origins[id] == origins[node.inputs[0]]; };
      if (is_traceable(graph, node) && std::ranges::all_of(node.inputs, has_same_origin)) {
        origins[node.result] = origins[node.inputs[0]];
      }
    }
    for (Crossing& crossing : gap.packed) {
      const auto output = std::ranges::find(graph.outputs, crossing.tensor, [&](ValueId id) { return graph.name(id); });
      if (output == graph.outputs.end() || !PortCodec::suits(gap.inputs[crossing.ports[0]], arch_)) continue;
      const ValueId origin = origins[*output];
      if (origin == *output || readers_[crossing.tensor] != 1) continue;
      publish(graph, origin);
      crossing.tensor = graph.name(origin);
      crossing.moves = part_between(graph, {origin}, {*output});
      ++readers_[crossing.tensor];
      graph.outputs.erase(output);
      if (!contains(graph.inputs, origin) && !contains(graph.outputs, origin)) graph.outputs.push_back(origin);
    }
    drop_unread_inputs(graph);
  }

  /// The moves that give each element of some ports exactly one place in another tensor.
  void take_first_moves(Graph& graph, HostWork& gap) {
    std::map<ValueId, size_t> ports;
    std::map<ValueId, std::vector<ValueId>> made_of;
    for (const ValueId id : graph.inputs) {
      const auto port = std::ranges::find(gap.outputs, graph.name(id), &Port::name);
      if (port == gap.outputs.end() || readers_[port->name] != 1 || !PortCodec::suits(*port, arch_)) continue;
      ports[id] = port - gap.outputs.begin();
      made_of[id] = {id};
    }
    const std::vector<int> readers = count_readers(graph);
    const auto is_free = [&](ValueId id) { return made_of.contains(id) && readers[id] == 1; };
    for (const Node& node : graph.nodes) {
      if (std::holds_alternative<op::Take>(node.operation) || !is_traceable(graph, node)) continue;
      if (!std::ranges::all_of(node.inputs, is_free)) continue;
      for (const ValueId id : node.inputs) {
        std::ranges::copy(made_of.extract(id).mapped(), std::back_inserter(made_of[node.result]));
      }
    }
    std::erase_if(made_of, [&](const auto& entry) { return ports.contains(entry.first); });

    for (const auto& [id, parts] : made_of) {
      publish(graph, id);
      Crossing crossing{graph.name(id), {}, part_between(graph, parts, {id})};
      for (const ValueId part : parts) {
        crossing.ports.push_back(ports[part]);
        std::erase_if(gap.unpacked, [&](const Crossing& own) { return own.tensor == graph.name(part); });
      }
      ++readers_[crossing.tensor];
      gap.unpacked.push_back(std::move(crossing));
      std::erase(graph.outputs, id);
      graph.inputs.push_back(id);
    }
    std::erase_if(graph.nodes, [&](const Node& node) { return made_of.contains(node.result); });
    drop_unread_inputs(graph);
  }

  const Architecture& arch_;
  std::vector<HostWork> gaps_;
  std::map<std::string, int> readers_;  ///< for each tensor that is handed on, no fewer than there are
};

}  // namespace

bool pads(const Operation& operation) {
  const auto* take = std::get_if<op::Take>(&operation);
  return take != nullptr && std::ranges::any_of(take->indices, [](int64_t index) { return index < 0; });
}

bool only_moves(const Operation& operation) {
  if (const auto* take = std::get_if<op::Take>(&operation)) return take->fill == 0 || !pads(operation);
  return std::holds_alternative<op::Reshape>(operation) || std::holds_alternative<op::Transpose>(operation) ||
         std::holds_alternative<op::Concat>(operation);
}

std::vector<HostWork> divide_host_work(const Metadata& metadata, std::vector<Graph> graphs, const Architecture& arch) {
  return Divider(metadata, std::move(graphs), arch).run();
}

}  // namespace systola
