#include "compiler/tensorflow/operations.h"

#include <array>
#include <map>
#include <utility>

namespace systola::tensorflow_import {
namespace {

/// Operations whose inputs, attributes and meaning are those of an ONNX operator of the same name.
constexpr auto kSameNames = std::to_array<std::string_view>(
    {"Abs",        "Acos",     "Acosh",    "Add",    "Asin",    "Asinh",      "Atan", "Atanh", "Ceil",
     "Cos",        "Cosh",     "Div",      "Einsum", "Elu",     "Equal",      "Erf",  "Exp",   "Floor",
     "Gather",     "Greater",  "Identity", "Less",   "Log",     "LogSoftmax", "Mul",  "Neg",   "Pow",
     "Reciprocal", "Relu",     "Round",    "Selu",   "Sigmoid", "Sign",       "Sin",  "Sinh",  "Softmax",
     "Softplus",   "Softsign", "Sqrt",     "Sub",    "Tan",     "Tanh",       "Tile"});

/// Those of an ONNX operator of another name.
constexpr auto kOtherNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"AddN", "Sum"},
    {"AddV2", "Add"},
    {"BroadcastTo", "Expand"},
    {"ClipByValue", "Clip"},
    {"FloorMod", "Mod"},
    {"GatherNd", "GatherND"},
    {"GreaterEqual", "GreaterOrEqual"},
    {"IsNan", "IsNaN"},
    {"LessEqual", "LessOrEqual"},
    {"LogicalAnd", "And"},
    {"LogicalNot", "Not"},
    {"LogicalOr", "Or"},
    {"Maximum", "Max"},
    {"Minimum", "Min"},
    {"RealDiv", "Div"},
    {"SelectV2", "Where"},
    {"Snapshot", "Identity"},
    {"StopGradient", "Identity"},
});

const Operator& onnx_operator(std::string_view type) {
  const Operator* found = find_operator(type);
  SYSTOLA_CHECK(found != nullptr, "there is no ONNX operator {}", type);
  return *found;
}

std::map<std::string_view, Operator> collect_operations() {
  std::map<std::string_view, Operator> operations;
  for (const std::string_view type : kSameNames) operations.emplace(type, onnx_operator(type));
  for (const auto& [type, onnx_type] : kOtherNames) operations.emplace(type, onnx_operator(onnx_type));
  for (const auto table : {arithmetic_conversions(), image_conversions(), layout_conversions()}) {
    for (const auto& [type, convert] : table) operations.emplace(type, Operator{type, convert, Place::Array});
  }
  return operations;
}

}  // namespace

const Operator* find_operation(std::string_view type) {
  static const std::map<std::string_view, Operator> operations = collect_operations();
  const auto found = operations.find(type);
  return found != operations.end() ? &found->second : nullptr;
}

std::vector<ValueId> apply_all(NodeReader& node, std::string_view type, std::vector<Operand> inputs,
                               const Attributes& attributes, size_t output_count) {
  NodeReader reader(node.builder(), kOnnxOpset, std::move(inputs), attributes);
  std::vector<ValueId> outputs;
  for (const Operand& output : onnx_operator(type).run(reader, std::vector<bool>(output_count, true)))
    outputs.push_back(std::get<ValueId>(output));
  return outputs;
}

ValueId apply(NodeReader& node, std::string_view type, std::vector<Operand> inputs, const Attributes& attributes) {
  return apply_all(node, type, std::move(inputs), attributes, 1)[0];
}

ValueId list_constant(NodeReader& node, const Shape& values) {
  return integer_constant(node.builder(), {std::ssize(values)}, values);
}

int64_t constant_integer(NodeReader& node, size_t index, std::string_view role) {
  const Shape values = node.constant_integers(index, role);
  if (values.size() != 1) refuse("its input '{}' must be one number, not {}", role, to_string(values));
  return values[0];
}

Operand set_outputs(NodeReader& node, const std::vector<ValueId>& outputs) {
  for (size_t i = 1; i < outputs.size(); ++i) node.set_output(i, outputs[i]);
  return outputs[0];
}

}  // namespace systola::tensorflow_import
