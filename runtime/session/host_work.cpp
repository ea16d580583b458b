#include "runtime/session/host_work.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "graph/inference/producers.h"
#include "graph/run_time_sizes.h"
#include "runtime/session/port_codec.h"

namespace systola {
namespace {

bool is_traceable(const Graph& graph, const Node& node) {
  const auto can_be_numbered = [&](ValueId id) {
    const TensorType& type = graph.values[id].type;
    return is_floating(type.element) && !has_run_time_size(type.shape) && element_count(type.shape) > 0 &&
           element_count(type.shape) < kMostTracedElements;
  };
  return only_moves(node.operation) && can_be_numbered(node.result) &&
         std::ranges::all_of(node.inputs, can_be_numbered);
}

/// The part of the graph that leads from these values to that one. Its time does not grow with the rest of the graph.
Graph part_between(const Graph& graph, const std::vector<const Node*>& producers, const std::vector<ValueId>& inputs,
                   ValueId output) {
  Graph part;
  std::map<ValueId, ValueId> numbers;
  const auto add = [&](ValueId id) {
    const bool is_new = numbers.try_emplace(id, part.values.size()).second;
    if (is_new) part.values.push_back(graph.values[id]);
    return is_new;
  };
  for (const ValueId id : inputs) {
    add(id);
    part.values.back().constant = nullptr;
    part.inputs.push_back(numbers[id]);
  }
  std::set<const Node*> nodes;  // in the graph's order
  for (std::vector<ValueId> waiting = {output}; !waiting.empty();) {
    const ValueId id = waiting.back();
    waiting.pop_back();
    if (!add(id) || producers[id] == nullptr) continue;
    nodes.insert(producers[id]);
    waiting.insert(waiting.end(), producers[id]->inputs.begin(), producers[id]->inputs.end());
  }
  for (const Node* node : nodes) {
    Node& copy = part.nodes.emplace_back(*node);
    for (ValueId& id : copy.inputs) id = numbers[id];
    copy.result = numbers[copy.result];
  }
  part.outputs = {numbers[output]};
  return part;
}

/// The inputs and the outputs.
std::set<ValueId> ends_of(const Graph& graph) {
  std::set<ValueId> ends(graph.inputs.begin(), graph.inputs.end());
  ends.insert(graph.outputs.begin(), graph.outputs.end());
  return ends;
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
    const std::vector<const Node*> producers = find_producers(graph);
    std::set<ValueId> ends = ends_of(graph);
    std::map<std::string, ValueId> outputs;
    for (const ValueId id : graph.outputs) outputs[graph.name(id)] = id;
    std::set<ValueId> taken;
    for (Crossing& crossing : gap.packed) {
      const auto output = outputs.find(crossing.tensor);
      if (output == outputs.end() || !PortCodec::suits(gap.inputs[crossing.ports[0]], arch_)) continue;
      const ValueId origin = origins[output->second];
      if (origin == output->second || readers_[crossing.tensor] != 1) continue;
      if (ends.insert(origin).second) {
        publish(graph, origin);
        graph.outputs.push_back(origin);
      }
      crossing.tensor = graph.name(origin);
      crossing.moves = part_between(graph, producers, {origin}, output->second);
      ++readers_[crossing.tensor];
      taken.insert(output->second);
    }
    std::erase_if(graph.outputs, [&](ValueId id) { return taken.contains(id); });
    drop_unread_inputs(graph);
  }

  /// The moves that give each element of some ports exactly one place in another tensor.
  void take_first_moves(Graph& graph, HostWork& gap) {
    std::map<std::string, size_t> by_name;
    for (size_t i = 0; i < gap.outputs.size(); ++i) by_name.try_emplace(gap.outputs[i].name, i);
    std::map<ValueId, size_t> ports;
    std::map<ValueId, std::vector<ValueId>> made_of;
    for (const ValueId id : graph.inputs) {
      const auto port = by_name.find(graph.name(id));
      if (port == by_name.end() || readers_[port->first] != 1) continue;
      if (!PortCodec::suits(gap.outputs[port->second], arch_)) continue;
      ports[id] = port->second;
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

    const std::vector<const Node*> producers = find_producers(graph);
    const std::set<ValueId> ends = ends_of(graph);
    std::set<std::string> taken;
    for (const auto& [id, parts] : made_of) {
      if (!ends.contains(id)) publish(graph, id);
      Crossing crossing{graph.name(id), {}, part_between(graph, producers, parts, id)};
      for (const ValueId part : parts) {
        crossing.ports.push_back(ports[part]);
        taken.insert(graph.name(part));
      }
      ++readers_[crossing.tensor];
      gap.unpacked.push_back(std::move(crossing));
      graph.inputs.push_back(id);
    }
    std::erase_if(gap.unpacked, [&](const Crossing& own) { return taken.contains(own.tensor); });
    std::erase_if(graph.outputs, [&](ValueId id) { return made_of.contains(id); });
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
