#include <fmt/core.h>

#include "graph/fields.h"
#include "graph/graph.h"

namespace systola {
namespace {

/// Longer lists show their first entries and their length.
constexpr size_t kShownEntries = 8;

template <typename Field>
std::string field_text(const Field& field) {
  if constexpr (std::is_enum_v<Field>) {
    return std::string(enumerator_name(field));
  } else if constexpr (std::is_same_v<Field, op::AxisWindows>) {
    const size_t taps = field.windows.empty() ? 0 : field.windows[field.windows.size() / 2].size();
    return fmt::format("{}:{}x{}", field.axis, field.windows.size(), taps);
  } else if constexpr (std::is_arithmetic_v<Field> || std::is_same_v<Field, std::string>) {
    return fmt::format("{}", field);
  } else {
    std::string text;
    for (size_t i = 0; i < field.size() && i < kShownEntries; ++i) text += (i == 0 ? "" : ",") + field_text(field[i]);
    return field.size() > kShownEntries ? fmt::format("[{},... {} in all]", text, field.size()) : "[" + text + "]";
  }
}

/// The fields that are set; the function is in the operation's name.
std::string fields_text(const Operation& operation) {
  std::string text;
  const auto append = [&]<typename Field>(std::string_view name, const Field& field) {
    const bool telling = field != Field{} || name == "axis" || name == "reduction";
    if (telling && name != "function" && name != "message") text += fmt::format(" {}={}", name, field_text(field));
  };
  std::visit([&](const auto& op) { for_each_field(op, append); }, operation);
  return text;
}

std::string type_text(const TensorType& type) {
  return (type.element == ElementType::Float32 ? "" : to_string(type.element)) + to_string(type.shape);
}

std::string operand_text(const Graph& graph, ValueId id) {
  const Tensor* constant = graph.constant(id);
  if (constant == nullptr) return graph.name(id);
  if (constant->size() != 1) return "constant" + type_text(graph.values[id].type);
  return is_floating(constant->element) ? field_text(constant->floats[0]) : field_text(constant->integers[0]);
}

/// Keeps a name from a model from being read as dot's syntax.
std::string dot_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\') escaped += '\\';
    if (c == '&') {
      escaped += "&amp;";
    } else {
      escaped += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return escaped;
}

}  // namespace

std::string operation_name(const Operation& operation) {
  if (const auto* unary = std::get_if<op::Unary>(&operation)) return field_text(unary->function);
  if (const auto* binary = std::get_if<op::Binary>(&operation)) return field_text(binary->function);
  return std::string(kOperationKinds[operation.index()]);
}

std::string print_graph(const Graph& graph) {
  std::string text;
  for (const ValueId id : graph.inputs) {
    text += fmt::format("input {}: {}\n", graph.name(id), type_text(graph.values[id].type));
  }
  for (const Node& node : graph.nodes) {
    std::string operands;
    for (const ValueId id : node.inputs) operands += (operands.empty() ? "" : ", ") + operand_text(graph, id);
    text += fmt::format("{}: {} = {}({}){}\n", graph.name(node.result), type_text(graph.values[node.result].type),
                        operation_name(node.operation), operands, fields_text(node.operation));
  }
  for (const ValueId id : graph.outputs) text += fmt::format("output {}\n", graph.name(id));
  return text;
}

std::string graph_to_dot(const Graph& graph) {
  std::string text = "digraph model {\n  node [shape=box];\n";
  const auto add_edge = [&](ValueId from, const std::string& to) {
    if (graph.constant(from) != nullptr) return;
    text += fmt::format("  v{} -> {} [label=\"{}\"];\n", from, to, type_text(graph.values[from].type));
  };
  for (const ValueId id : graph.inputs) {
    text += fmt::format("  v{} [shape=ellipse, label=\"{}\"];\n", id, dot_escaped(graph.name(id)));
  }
  for (const Node& node : graph.nodes) {
    text += fmt::format("  v{} [label=\"{}\\n{}{}\"];\n", node.result, dot_escaped(node.name),
                        operation_name(node.operation), fields_text(node.operation));
    for (const ValueId id : node.inputs) add_edge(id, fmt::format("v{}", node.result));
  }
  for (const ValueId id : graph.outputs) {
    text += fmt::format("  out{} [shape=ellipse, label=\"{}\"];\n", id, dot_escaped(graph.name(id)));
    add_edge(id, fmt::format("out{}", id));
  }
  return text + "}\n";
}

}  // namespace systola
