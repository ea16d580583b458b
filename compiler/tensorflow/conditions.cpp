#include "compiler/tensorflow/conditions.h"

#include <map>
#include <string>
#include <unordered_set>

namespace systola::tensorflow_import {
namespace {

using namespace onnx_import;
using NameSet = std::unordered_set<std::string>;

/// The tensors that are never computed, given the first of them.
NameSet follow_untaken(const std::vector<SourceNode>& nodes, std::vector<std::string> pending) {
  std::unordered_map<std::string_view, std::vector<size_t>> readers;
  std::vector<size_t> spare_inputs(nodes.size());  // how many a node can do without
  for (size_t i = 0; i < nodes.size(); ++i) {
    const bool merges = nodes[i].type == "Merge";
    for (const std::string& name : nodes[i].inputs) readers[name].push_back(i);
    for (size_t k = 0; k < nodes[i].captures.size() && !merges; ++k) readers[nodes[i].captures[k]].push_back(i);
    if (merges) spare_inputs[i] = nodes[i].inputs.size() - 1;
  }
  NameSet untaken;
  while (!pending.empty()) {
    const auto [name, is_new] = untaken.insert(std::move(pending.back()));
    pending.pop_back();
    if (!is_new) continue;
    for (const size_t i : readers[*name]) {
      if (spare_inputs[i]-- == 0) pending.insert(pending.end(), nodes[i].outputs.begin(), nodes[i].outputs.end());
    }
  }
  return untaken;
}

}  // namespace

ConstantFinder::ConstantFinder(const std::vector<SourceNode>& nodes) {
  for (const SourceNode& node : nodes) {
    for (const std::string& name : node.outputs) producers_[name] = &node;
  }
}

const StoredTensor* ConstantFinder::find(std::string_view tensor) const {
  for (int copies = 0; copies < kMaxNesting && producers_.contains(tensor); ++copies) {
    const SourceNode& node = *producers_.at(tensor);
    if (node.type == "Const" && node.attributes.contains("value")) {
      return std::get_if<StoredTensor>(&node.attributes.at("value"));
    }
    const bool is_copy = node.type == "Identity" || node.type == "PlaceholderWithDefault" || node.type == "Switch";
    if (!is_copy || node.inputs.empty()) break;
    tensor = node.inputs[0];
  }
  return nullptr;
}

void resolve_conditions(std::vector<SourceNode>& nodes) {
  std::vector<std::string> first;
  const ConstantFinder constants(nodes);
  std::map<const StoredTensor*, bool> conditions;
  for (const SourceNode& node : nodes) {
    const bool switches = node.type == "Switch" && node.inputs.size() == 2 && node.outputs.size() == 2;
    const StoredTensor* condition = switches ? constants.find(node.inputs[1]) : nullptr;
    if (condition == nullptr) continue;
    if (!conditions.contains(condition)) conditions[condition] = (*condition)().integers == std::vector<int64_t>{1};
    first.push_back(node.outputs[conditions[condition] ? 0 : 1]);
  }
  if (first.empty()) return;
  const NameSet untaken = follow_untaken(nodes, first);
  const auto is_untaken = [&](const std::string& name) { return untaken.contains(name); };
  for (SourceNode& node : nodes) {
    const bool lost_output = std::erase_if(node.outputs, is_untaken) > 0;
    const bool is_merged =
        node.type == "Merge" && std::erase_if(node.inputs, is_untaken) > 0 && node.inputs.size() == 1;
    if (!is_merged && !(lost_output && node.type == "Switch")) continue;
    node.type = "Identity";
    node.inputs.resize(1);
  }
  std::erase_if(nodes, [](const SourceNode& node) { return node.outputs.empty(); });
}

}  // namespace systola::tensorflow_import
