#include "compiler/onnx/translate.h"

#include <llvm/ADT/DenseSet.h>

#include <algorithm>
#include <unordered_map>

#include "compiler/onnx/faults.h"
#include "compiler/onnx/operators.h"
#include "compiler/onnx/order.h"
#include "compiler/onnx/remedies.h"
#include "support/error.h"
#include "support/text.h"

namespace systola::onnx_import {
namespace {

constexpr size_t kMaxPrefixBytes = 200;

/// The names of one graph, subgraph or call of a function.
struct Scope {
  const SourceGraph& graph;
  Scope* outer;                 ///< a subgraph also sees the names around it
  const Attributes* arguments;  ///< the attributes of the call that this lies in
  int64_t opset;
  std::string prefix;
  int depth;
  std::unordered_map<std::string, Operand> operands = {};
};

/// Ends the import at once, where a UserError only marks one node.
struct LimitPassed {
  std::string message;
};

/// Ends the conversion of a node whose subgraph has faults, which are noted already.
struct SubgraphRefused {};

bool is_refused(const Operand& operand) { return std::holds_alternative<Refused>(operand); }

/// The node's attributes, with references replaced by what the call gives.
Attributes resolve_attributes(const SourceNode& node, const Scope& scope) {
  Attributes resolved;
  for (const auto& [name, value] : node.attributes) {
    const auto* reference = std::get_if<AttributeReference>(&value);
    if (reference == nullptr || scope.arguments == nullptr) {
      resolved[name] = value;
    } else if (const auto given = scope.arguments->find(reference->name); given != scope.arguments->end()) {
      resolved[name] = given->second;
    }
  }
  return resolved;
}

/// Whether the node is a Constant that is the same wherever its function is called from.
bool is_stored_constant(const SourceNode& node) {
  const auto refers = [](const auto& entry) { return std::holds_alternative<AttributeReference>(entry.second); };
  return node.type == "Constant" && node.outputs.size() == 1 && std::ranges::none_of(node.attributes, refers);
}

class Translator {
 public:
  Translator(const SourceModel& model, GraphBuilder& builder) : model_(model), builder_(builder) {}

  std::vector<ValueId> run(const std::vector<std::string>& wanted) {
    Scope scope{model_.graph, nullptr, nullptr, model_.opset, "", 0};
    for (const ValueId input : builder_.graph().inputs) scope.operands[builder_.graph().name(input)] = input;
    const std::vector<Operand> results = translate_graph(scope, wanted);
    if (!faults_.empty()) faults_.report(find_cut(scope, wanted));
    std::vector<ValueId> values;
    for (size_t i = 0; i < results.size(); ++i) {
      const auto* value = std::get_if<ValueId>(&results[i]);
      if (value == nullptr) refuse("the output '{}' is not a tensor; name tensors with -o", printable(wanted[i]));
      values.push_back(*value);
    }
    return values;
  }

 private:
  std::vector<Operand> translate_graph(Scope& scope, const std::vector<std::string>& wanted) {
    nodes_seen_ += std::max<int64_t>(std::ssize(scope.graph.nodes), 1);
    if (nodes_seen_ > kMaxNodes) {
      throw LimitPassed{fmt::format(
          "with its functions inlined and its loops unrolled, the model passes the limit of {} nodes", kMaxNodes)};
    }
    if (scope.depth > kMaxNesting) {
      throw LimitPassed{fmt::format("functions and branches pass the limit of {} levels of nesting", kMaxNesting)};
    }
    const std::vector<const SourceNode*> nodes = order_nodes(scope.graph, wanted);
    const NameSet read = names_read(nodes, wanted);
    for (const SourceNode* node : nodes) translate_node(scope, *node, read);
    return look_up(scope, wanted);
  }

  void translate_node(Scope& scope, const SourceNode& node, const NameSet& read) {
    const auto first_new = static_cast<ValueId>(builder_.graph().values.size());
    std::vector<Operand> results;
    try {
      results = convert(scope, node, read);
      results.resize(node.outputs.size());
      for (size_t i = 0; i < results.size(); ++i) {
        if (read.contains(node.outputs[i]) && std::holds_alternative<std::monostate>(results[i])) {
          refuse("its output {} ('{}') is not supported; export the model without it", i, printable(node.outputs[i]));
        }
      }
    } catch (const UserError& error) {
      faults_.add(node.type, scope.prefix + node.name,
                  error.what() + advise_pinning_sizes(builder_, values_read(scope, node)));
      results = all_refused(node);
    } catch (const SubgraphRefused&) {
      results = all_refused(node);
    }
    for (size_t i = 0; i < results.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      const auto* value = std::get_if<ValueId>(&results[i]);
      if (value != nullptr && *value >= first_new) builder_.rename(*value, scope.prefix + node.outputs[i]);
      scope.operands[node.outputs[i]] = std::move(results[i]);
    }
  }

  static std::vector<ValueId> values_read(const Scope& scope, const SourceNode& node) {
    std::vector<ValueId> values;
    for (const std::string& name : node.inputs) {
      const auto found = scope.operands.find(name);
      const auto* value = found == scope.operands.end() ? nullptr : std::get_if<ValueId>(&found->second);
      if (value != nullptr) values.push_back(*value);
    }
    return values;
  }

  static std::vector<Operand> all_refused(const SourceNode& node) { return {node.outputs.size(), Refused{}}; }

  std::vector<Operand> convert(Scope& scope, const SourceNode& node, const NameSet& read) {
    const Operator* known = model_.find_operator(node.type);
    if (const auto function = model_.functions.find(node.type);
        known == nullptr && function != model_.functions.end()) {
      return call(scope, node, function->second, read);
    }
    if (known == nullptr) {
      faults_.add_unsupported(node.type, scope.prefix + node.name);
      return all_refused(node);
    }
    std::vector<Operand> inputs = look_up(scope, node.inputs);
    if (std::ranges::any_of(inputs, is_refused)) return all_refused(node);
    if (const auto stored = stored_.find(&node); stored != stored_.end()) return {stored->second};
    const Attributes attributes = resolve_attributes(node, scope);
    int64_t turn = 0;
    const auto runner = [&](const SourceGraph& graph, std::vector<Operand> operands, std::vector<std::string>* faults) {
      return run_subgraph(scope, node, graph, std::move(operands), turn++, faults);
    };
    NodeReader reader(builder_, scope.opset, std::move(inputs), attributes, runner);
    std::vector<bool> wanted;
    for (const std::string& name : node.outputs) wanted.push_back(read.contains(name));
    builder_.label(scope.prefix + node.name, node.type);
    std::vector<Operand> results = known->run(reader, std::move(wanted));
    if (is_stored_constant(node)) stored_[&node] = std::get<ValueId>(results[0]);
    return results;
  }

  static std::string inner_prefix(const Scope& scope, const SourceNode& node) {
    return printable(scope.prefix + node.name, kMaxPrefixBytes) + "/";
  }

  std::vector<Operand> run_subgraph(Scope& scope, const SourceNode& node, const SourceGraph& graph,
                                    std::vector<Operand> inputs, int64_t turn, std::vector<std::string>* faults) {
    if (inputs.size() != graph.inputs.size()) {
      refuse("its subgraph has {} inputs, but must have {}", graph.inputs.size(), inputs.size());
    }
    const std::string prefix = inner_prefix(scope, node) + (turn == 0 ? "" : fmt::format("{}/", turn));
    Scope inner{graph, &scope, scope.arguments, scope.opset, prefix, scope.depth + 1};
    for (size_t i = 0; i < inputs.size(); ++i) inner.operands[graph.inputs[i].name] = std::move(inputs[i]);
    const size_t earlier = faults_.count();
    std::vector<Operand> results = translate_graph(inner, names_of(graph.outputs));
    if (faults != nullptr) *faults = faults_.withdraw_after(earlier);
    if ((faults == nullptr || faults->empty()) && std::ranges::any_of(results, is_refused)) throw SubgraphRefused();
    builder_.label(scope.prefix + node.name, node.type);
    return results;
  }

  std::vector<Operand> call(Scope& scope, const SourceNode& node, const SourceFunction& function, const NameSet& read) {
    const SourceGraph& body = function.body;
    if (node.inputs.size() > body.inputs.size() || node.outputs.size() > body.outputs.size()) {
      refuse("it has more inputs or outputs than the function that it calls");
    }
    Attributes arguments = resolve_attributes(node, scope);
    for (const auto& argument : arguments) {
      if (std::ranges::count(function.attribute_names, argument.first) == 0) {
        refuse("the function that it calls has no attribute '{}'", printable(argument.first));
      }
    }
    arguments.insert(function.defaults.begin(), function.defaults.end());

    Scope inner{body, nullptr, &arguments, function.opset, inner_prefix(scope, node), scope.depth + 1};
    std::vector<Operand> inputs = look_up(scope, node.inputs);
    inputs.resize(body.inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) inner.operands[body.inputs[i].name] = std::move(inputs[i]);
    std::vector<std::string> wanted(node.outputs.size());
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (read.contains(node.outputs[i])) wanted[i] = body.outputs[i].name;
    }
    return translate_graph(inner, wanted);
  }

  std::vector<Operand> look_up(Scope& scope, const std::vector<std::string>& names) {
    std::vector<Operand> operands;
    operands.reserve(names.size());
    for (const std::string& name : names) operands.push_back(name.empty() ? Operand{} : look_up(scope, name));
    return operands;
  }

  Operand look_up(Scope& scope, const std::string& name) {
    if (const auto found = scope.operands.find(name); found != scope.operands.end()) return found->second;
    if (const auto stored = scope.graph.initializers.find(name); stored != scope.graph.initializers.end()) {
      if (!stored_.contains(&stored->second)) {
        const ValueId value = builder_.constant(stored->second());
        builder_.rename(value, scope.prefix + name);
        stored_[&stored->second] = value;
      }
      return scope.operands[name] = stored_[&stored->second];
    }
    if (scope.outer == nullptr) refuse("nothing in the model computes the tensor '{}'", printable(name));
    return look_up(*scope.outer, name);
  }

  /// The computed tensors that refused nodes read, and the outputs that are sound.
  std::vector<std::string> find_cut(const Scope& scope, const std::vector<std::string>& wanted) const {
    const Graph& graph = builder_.graph();
    llvm::DenseSet<ValueId> seen(graph.inputs.begin(), graph.inputs.end());
    std::vector<std::pair<std::string, ValueId>> cut;
    const auto consider = [&](const std::string& name) {
      const auto found = scope.operands.find(name);
      const auto* value = found == scope.operands.end() ? nullptr : std::get_if<ValueId>(&found->second);
      if (value != nullptr && graph.constant(*value) == nullptr && seen.insert(*value).second)
        cut.emplace_back(name, *value);
    };
    const auto was_refused = [&](const std::string& name) {
      return !name.empty() && is_refused(scope.operands.at(name));
    };
    for (const SourceNode* node : order_nodes(scope.graph, wanted)) {
      if (std::ranges::none_of(node->outputs, was_refused)) continue;
      std::ranges::for_each(node->inputs, consider);
      std::ranges::for_each(node->captures, consider);
    }
    std::ranges::for_each(wanted, consider);
    return choose_cut(graph, cut);
  }

  const SourceModel& model_;
  GraphBuilder& builder_;
  Faults faults_;
  int64_t nodes_seen_ = 0;
  /// By initializer or Constant node, so that all turns of a loop and all calls of a function share their weights.
  std::unordered_map<const void*, ValueId> stored_;
};

}  // namespace

std::vector<ValueId> translate(const SourceModel& model, const std::vector<std::string>& wanted,
                               GraphBuilder& builder) {
  try {
    return Translator(model, builder).run(wanted);
  } catch (const LimitPassed& limit) {
    throw UserError(limit.message);
  }
}

}  // namespace systola::onnx_import
