#include "compiler/simplify/rewriter.h"

#include <llvm/ADT/DenseSet.h>

#include <algorithm>
#include <functional>

#include "graph/run_time_sizes.h"
#include "graph/shapes.h"

namespace systola {
namespace {

/// Of rules calling rules. Real models need a few; the limit keeps a long chain of paddings off the call stack.
constexpr int kMaxDepth = 16;

std::optional<double> find_uniform(const Tensor* tensor) {
  if (tensor == nullptr || tensor->size() == 0) return std::nullopt;
  const auto varies = [](const auto& values) {
    return std::ranges::adjacent_find(values, std::not_equal_to()) != values.end();
  };
  return varies(tensor->floats) || varies(tensor->integers) ? std::nullopt : std::optional(tensor->at(0));
}

}  // namespace

Graph Rewriter::rewrite(const Graph& graph, std::span<const Rule> rules, const std::set<std::string>& kept_roundings) {
  Rewriter rewriter(rules, kept_roundings);
  GraphBuilder& builder = rewriter.builder_;
  std::vector<ValueId> mapped(graph.values.size());
  for (const ValueId id : graph.inputs) {
    mapped[id] = builder.input(graph.name(id), graph.shape(id), graph.values[id].type.element);
  }
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    if (graph.constant(id) == nullptr) continue;
    mapped[id] = builder.constant(graph.values[id].constant);
    builder.rename(mapped[id], graph.name(id));
  }
  // -o knows only the results of whole ONNX nodes, so a value from inside one takes the first such name that fits it.
  llvm::DenseSet<ValueId> named(mapped.begin(), mapped.end());
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    rewriter.node_name_ = node.name;
    rewriter.set_origin(node.origin);
    std::vector<ValueId> inputs = node.inputs;
    for (ValueId& id : inputs) id = mapped[id];
    const int64_t first_new = std::ssize(builder.graph().values);
    const ValueId result = rewriter.emit(node.operation, std::move(inputs), graph.values[node.result].type);
    const bool ends_onnx_node = index + 1 == graph.nodes.size() || graph.nodes[index + 1].name != node.name;
    const bool gains_name = ends_onnx_node && named.insert(result).second;
    if (result >= first_new || gains_name) builder.rename(result, graph.name(node.result));
    mapped[node.result] = result;
  }
  for (const ValueId id : graph.outputs) {
    builder.label(graph.name(id), "Identity");
    builder.output(mapped[id], graph.name(id), graph.values[id].type.element);
  }
  Graph rewritten = builder.finish();
  remove_unused(rewritten);
  return rewritten;
}

ValueId Rewriter::emit(Operation operation, std::vector<ValueId> inputs, const TensorType& stated) {
  note_constants();
  TensorType type = infer_result(graph(), operation, inputs, stated);
  PendingNode node{std::move(operation), std::move(inputs), std::move(type)};
  Rewritten result;
  // The rules compare shapes, which tells nothing where sizes depend on the data.
  const bool is_static = !has_run_time_size(node.type.shape) && !has_run_time_size(graph(), node.inputs);
  if (++depth_ < kMaxDepth && is_static) {
    for (auto rule = rules_.begin(); rule != rules_.end() && !result; ++rule) result = (*rule)(*this, node);
  }
  --depth_;
  const ValueId value = result ? *result : add_once(std::move(node));
  note_constants();
  return value;
}

ValueId Rewriter::emit_as(const Node& earlier, std::vector<ValueId> inputs, const TensorType& stated) {
  builder_.label(earlier.name, earlier.origin);
  const ValueId result = emit(earlier.operation, std::move(inputs), stated);
  builder_.label(node_name_, origin_);
  return result;
}

ValueId Rewriter::add_once(PendingNode node) {
  if (const std::optional<ValueId> earlier = added_.find(node.operation, node.inputs, node.type)) return *earlier;
  const ValueId result = builder_.add(node.operation, node.inputs, node.type);
  if (builder_.producer(result) != nullptr) {
    added_.insert(std::move(node.operation), std::move(node.inputs), node.type, result);
  }
  return result;
}

void Rewriter::note_constants() {
  for (auto id = static_cast<ValueId>(uniform_.size()); id < std::ssize(graph().values); ++id) {
    uniform_.push_back(find_uniform(graph().constant(id)));
  }
}

}  // namespace systola
