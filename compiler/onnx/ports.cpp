#include "compiler/onnx/ports.h"

#include <algorithm>

#include "compiler/onnx/order.h"
#include "graph/shapes.h"
#include "support/error.h"
#include "support/shell_word.h"
#include "support/text.h"

namespace systola::onnx_import {
namespace {

using Names = std::vector<std::string>;
using Dimensions = std::vector<SourceDimension>;

/// TensorFlow's names end in ":0", and some converters keep that.
std::optional<std::string> match_name(const std::string& given, const Names& names) {
  const std::string bare = given.ends_with(":0") ? given.substr(0, given.size() - 2) : given;
  for (const std::string& name : {given, given + ":0", bare}) {
    if (!name.empty() && std::ranges::count(names, name) > 0) return name;
  }
  return std::nullopt;
}

std::string listed(const Names& names) {
  Names shown;
  for (const std::string& name : names) shown.push_back("'" + printable(name) + "'");
  return join(shown, ", ");
}

[[noreturn]] void refuse_output(const SourceGraph& graph, const std::string& given, const Names& tensors) {
  std::optional<std::string> meant = closest_match(given, tensors);
  const auto node = std::ranges::find(graph.nodes, given, &SourceNode::name);
  if (node != graph.nodes.end() && !node->outputs.empty()) meant = node->outputs[0];
  refuse("-o: the model has no tensor '{}'{}. Its outputs are {}; leave out -o to take those", printable(given),
         meant ? fmt::format(" (did you mean '{}'?)", printable(*meant)) : "", listed(names_of(graph.outputs)));
}

std::string describe(const Dimensions& dimensions) {
  Names sizes;
  for (const auto& [size, symbol] : dimensions) {
    sizes.push_back(size ? std::to_string(*size) : printable(symbol.empty() ? "?" : symbol));
  }
  return "[" + join(sizes, ",") + "]";
}

/// Fills an input's unknown sizes from -i. The default shape passes over scalars.
void apply_sizes(SourcePort& input, const std::vector<std::optional<int64_t>>& sizes, bool is_default) {
  if (!input.shape && is_default && sizes.size() < 2) return;  // a batch size does not tell the rank
  if (!input.shape) input.shape.emplace(sizes.size());
  Dimensions& dimensions = *input.shape;
  if (is_default && dimensions.empty()) return;
  if (sizes.size() > dimensions.size()) {
    refuse("-i gives {} sizes for input '{}', whose shape is {}", sizes.size(), printable(input.name),
           describe(dimensions));
  }
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const std::optional<int64_t> size = sizes[axis];
    if (!size) continue;
    if (*size < 1 || dimensions[axis].size.value_or(*size) != *size) {
      refuse(
          "-i gives size {} for axis {} of input '{}', but the model's shape is {}; -i sets only unknown sizes, so "
          "export the model with that size or with a dynamic axis",
          *size, axis, printable(input.name), describe(dimensions));
    }
    dimensions[axis].size = size;
  }
}

std::vector<SourcePort> sized_inputs(const SourceGraph& graph, const InputShapes& shapes) {
  const Names names = names_of(graph.inputs);
  InputShapes by_input;
  for (const auto& [given, sizes] : shapes) {
    const std::optional<std::string> name = given.empty() ? given : match_name(given, names);
    if (!name) refuse("-i: the model has no input '{}'; its inputs are {}", printable(given), listed(names));
    if (!by_input.emplace(*name, sizes).second) refuse("-i names the input '{}' twice", printable(*name));
  }
  std::vector<SourcePort> inputs = graph.inputs;
  for (SourcePort& input : inputs) {
    const auto found = by_input.find(by_input.contains(input.name) ? input.name : "");
    if (found != by_input.end()) apply_sizes(input, found->second, found->first.empty());
  }
  return inputs;
}

/// A size that -i gives to a symbol in one input holds in the others too.
std::map<std::string, int64_t> symbol_sizes(const std::vector<SourcePort>& inputs) {
  std::map<std::string, int64_t> sizes;
  for (const SourcePort& input : inputs) {
    for (const auto& [size, symbol] : input.shape.value_or(Dimensions{})) {
      // Some exporters call every unknown size the same.
      if (size && !symbol.empty() && symbol != "?" && symbol != "None") sizes.emplace(symbol, *size);
    }
  }
  return sizes;
}

TensorType input_type(const SourcePort& input, const std::map<std::string, int64_t>& symbols) {
  if (input.element_code == 0 || input.name.empty()) refuse("it is not a named tensor");
  TensorType type{input.name, element_type_of(input.element_code), {}};
  if (!input.shape) refuse("its shape is unknown; give it with -i {}", shell_word(input.name + " [1,3,224,224]"));
  Dimensions dimensions = *input.shape;
  for (auto& [size, symbol] : dimensions) {
    if (!size && symbols.contains(symbol)) size = symbols.at(symbol);
    if (!size && type.shape.empty()) size = 1;
    type.shape.push_back(size.value_or(0));
  }
  if (std::ranges::count(type.shape, 0) > 0) {
    refuse("its shape {} has unknown sizes; put numbers in their place in -i {}", describe(*input.shape),
           shell_word(input.name + " " + describe(dimensions)));
  }
  check_shape(type.shape);
  return type;
}

}  // namespace

Names choose_outputs(const SourceGraph& graph, const Names& requested) {
  if (requested.empty()) {
    if (graph.outputs.empty()) refuse("the model has no outputs; name tensors with -o");
    return names_of(graph.outputs);
  }
  Names tensors = names_of(graph.inputs);
  for (const auto& initializer : graph.initializers) tensors.push_back(initializer.first);
  for (const SourceNode& node : graph.nodes) tensors.insert(tensors.end(), node.outputs.begin(), node.outputs.end());
  Names outputs;
  for (const std::string& given : requested) {
    const std::optional<std::string> name = match_name(given, tensors);
    if (!name) refuse_output(graph, given, tensors);
    if (std::ranges::count(outputs, *name) > 0) refuse("-o names the tensor '{}' twice", printable(*name));
    outputs.push_back(*name);
  }
  return outputs;
}

std::vector<TensorType> choose_inputs(const SourceGraph& graph, const InputShapes& shapes, const Names& outputs) {
  const std::vector<SourcePort> inputs = sized_inputs(graph, shapes);
  const std::map<std::string, int64_t> symbols = symbol_sizes(inputs);
  const auto read = names_read(order_nodes(graph, outputs), outputs);
  std::vector<TensorType> types;
  for (const SourcePort& input : inputs) {
    try {
      types.push_back(input_type(input, symbols));
    } catch (const UserError& error) {
      if (read.contains(input.name)) refuse("input '{}': {}", printable(input.name), error.what());
    }
  }
  return types;
}

}  // namespace systola::onnx_import
