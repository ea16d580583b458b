#include "compiler/onnx/remedies.h"

#include <algorithm>
#include <set>

#include "graph/run_time_sizes.h"
#include "graph/shapes.h"
#include "support/shell_word.h"
#include "support/text.h"

namespace systola::onnx_import {
namespace {

/// A value's elements, or only its sizes.
struct Need {
  ValueId value = 0;
  bool only_sizes = false;

  auto operator<=>(const Need&) const = default;
};

/// Whether the elements of a node's input decide the sizes of its result.
bool decides_sizes(const Operation& operation, size_t input) {
  if (std::holds_alternative<op::ReshapeTo>(operation) || std::holds_alternative<op::TopIndices>(operation)) {
    return input == 1;
  }
  if (std::holds_alternative<op::Choose>(operation)) return input == 0;
  return std::holds_alternative<op::Iota>(operation) || std::holds_alternative<op::NonZero>(operation) ||
         std::holds_alternative<op::SelectBoxes>(operation);
}

std::string advise(const GraphBuilder& builder, std::vector<Need> pending) {
  const Graph& graph = builder.graph();
  std::set<Need> seen;
  while (!pending.empty()) {
    const Need need = pending.back();
    pending.pop_back();
    if ((need.only_sizes && !has_run_time_size(graph.shape(need.value))) || !seen.insert(need).second) continue;
    const Node* node = builder.producer(need.value);
    for (size_t i = 0; node != nullptr && i < node->inputs.size(); ++i) {
      const bool only_sizes = std::holds_alternative<op::ShapeOf>(node->operation) ||
                              (need.only_sizes && !decides_sizes(node->operation, i));
      pending.push_back({node->inputs[i], only_sizes});
    }
  }
  std::vector<std::string> options;
  for (const ValueId input : graph.inputs) {
    if (!seen.contains({input, false})) continue;
    if (graph.shape(input).size() > 1 || element_count(graph.shape(input)) > int64_t{2 * kMaxRank}) return "";
    options.push_back("--pin " + shell_word(graph.name(input) + "=VALUE"));
  }
  if (options.empty() || options.size() == graph.inputs.size()) return "";
  return "; make it a constant with " + join(options, " ");
}

}  // namespace

std::string advise_pinning(const GraphBuilder& builder, ValueId value) { return advise(builder, {{value, false}}); }

std::string advise_pinning_sizes(const GraphBuilder& builder, const std::vector<ValueId>& values) {
  std::vector<Need> needs;
  for (const ValueId value : values) needs.push_back({value, true});
  return advise(builder, needs);
}

std::vector<std::string> choose_cut(const Graph& graph, const std::vector<std::pair<std::string, ValueId>>& tensors) {
  std::vector<bool> follows_weights(graph.values.size());
  for (const Node& node : graph.nodes) {
    const bool multiplies =
        std::holds_alternative<op::Conv>(node.operation) || std::holds_alternative<op::MatMul>(node.operation);
    const bool has_weights = multiplies && graph.constant(node.inputs[1]) != nullptr && !has_run_time_size(graph, node);
    follows_weights[node.result] =
        has_weights || std::ranges::any_of(node.inputs, [&](ValueId id) -> bool { return follows_weights[id]; });
  }
  std::vector<std::string> names;
  bool leaves_work = false;
  for (const auto& [name, value] : tensors) {
    if (trim(name) != name) continue;
    names.push_back(name);
    leaves_work |= follows_weights[value];
  }
  return leaves_work ? names : std::vector<std::string>{};
}

}  // namespace systola::onnx_import
