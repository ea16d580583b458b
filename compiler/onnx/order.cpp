#include "compiler/onnx/order.h"

#include <algorithm>
#include <unordered_map>

#include "support/error.h"
#include "support/text.h"

namespace systola::onnx_import {
namespace {

/// The index of the node that computes each tensor, or -1 for an input or an initializer.
using Producers = std::unordered_map<std::string_view, int>;

Producers find_producers(const SourceGraph& graph) {
  Producers producers;
  const auto define = [&](const std::string& name, int node) {
    if (!name.empty() && !producers.emplace(name, node).second) {
      refuse("the tensor '{}' is defined twice; export the model again", printable(name));
    }
  };
  for (const SourcePort& input : graph.inputs) define(input.name, -1);
  for (const auto& initializer : graph.initializers) define(initializer.first, -1);
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    for (const std::string& name : graph.nodes[node].outputs) define(name, node);
  }
  return producers;
}

void append_producers(const Producers& producers, const std::vector<std::string>& names, std::vector<int>& nodes) {
  for (const std::string& name : names) {
    const auto found = producers.find(name);
    if (found != producers.end() && found->second >= 0) nodes.push_back(found->second);
  }
}

/// Depth first, on a stack of its own, since chains of nodes can be far longer than the call stack allows.
class Walk {
 public:
  Walk(const SourceGraph& graph, const Producers& producers)
      : graph_(graph), producers_(producers), state_(graph.nodes.size()) {}

  std::vector<int> from(const std::vector<int>& roots) {
    std::vector<int> order;
    for (const int root : roots) {
      enter(root);
      while (!path_.empty()) {
        Visit& visit = path_.back();
        if (visit.next < visit.sources.size()) {
          enter(visit.sources[visit.next++]);
          continue;
        }
        state_[visit.node] = State::Done;
        order.push_back(visit.node);
        path_.pop_back();
      }
    }
    return order;
  }

 private:
  enum class State : uint8_t { Unseen, Open, Done };

  struct Visit {
    int node = 0;
    std::vector<int> sources;
    size_t next = 0;
  };

  void enter(int node) {
    if (state_[node] == State::Open) refuse_cycle(node);
    if (state_[node] == State::Done) return;
    state_[node] = State::Open;
    Visit& visit = path_.emplace_back();
    visit.node = node;
    append_producers(producers_, graph_.nodes[node].inputs, visit.sources);
    append_producers(producers_, graph_.nodes[node].captures, visit.sources);
  }

  [[noreturn]] void refuse_cycle(int node) const {
    const SourceNode& first = graph_.nodes[node];
    const SourceNode& last = graph_.nodes[path_.back().node];
    refuse(
        "the graph has a cycle: node '{}' ({}) reads the result of node '{}' ({}), which depends on it; pass recurrent "
        "state through an input and an output instead",
        printable(last.name), printable(last.type), printable(first.name), printable(first.type));
  }

  const SourceGraph& graph_;
  const Producers& producers_;
  std::vector<State> state_;
  std::vector<Visit> path_;
};

}  // namespace

std::vector<const SourceNode*> order_nodes(const SourceGraph& graph, const std::vector<std::string>& wanted) {
  const Producers producers = find_producers(graph);
  std::vector<int> roots;
  append_producers(producers, wanted, roots);
  std::vector<int> needed = Walk(graph, producers).from(roots);
  std::ranges::sort(needed);
  std::vector<const SourceNode*> order;
  order.reserve(needed.size());
  for (const int node : Walk(graph, producers).from(needed)) order.push_back(&graph.nodes[node]);
  return order;
}

NameSet names_read(const std::vector<const SourceNode*>& nodes, const std::vector<std::string>& wanted) {
  NameSet read(wanted.begin(), wanted.end());
  for (const SourceNode* node : nodes) {
    read.insert(node->inputs.begin(), node->inputs.end());
    read.insert(node->captures.begin(), node->captures.end());
  }
  read.erase("");
  return read;
}

}  // namespace systola::onnx_import
