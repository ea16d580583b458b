#include "compiler/onnx/ports.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "compiler/onnx/order.h"
#include "graph/run_time_sizes.h"
#include "graph/shapes.h"
#include "runtime/batch.h"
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
    if (!name.empty() && llvm::is_contained(names, name)) return name;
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

std::vector<SourcePort>::iterator find_input(SourceGraph& graph, const std::string& given, std::string_view option) {
  const Names names = names_of(graph.inputs);
  const std::optional<std::string> name = match_name(given, names);
  if (!name) refuse("{}: the model has no input '{}'; its inputs are {}", option, printable(given), listed(names));
  return std::ranges::find(graph.inputs, *name, &SourcePort::name);
}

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

/// With -1 for each size that is still unknown. An unknown batch is 1.
Shape known_sizes(const Dimensions& dimensions) {
  Shape shape;
  for (const SourceDimension& dimension : dimensions) shape.push_back(dimension.size.value_or(shape.empty() ? 1 : -1));
  return shape;
}

bool is_sized(const SourcePort& input) { return input.shape && !has_run_time_size(known_sizes(*input.shape)); }

/// The advice names every input, so that it replaces an earlier -i, and one more try is enough.
[[noreturn]] void refuse_unsized(const SourcePort& first, const std::vector<SourcePort>& inputs) {
  Names shapes;
  for (const SourcePort& input : inputs) {
    Dimensions dimensions = input.shape.value_or(Dimensions{{std::nullopt, "SIZE"}, {std::nullopt, "..."}});
    if (input.shape && !dimensions.empty()) dimensions[0].size = known_sizes(dimensions)[0];
    if (!dimensions.empty()) shapes.push_back(input.name + " " + describe(dimensions));
  }
  refuse("input '{}': its shape {} unknown sizes; put numbers in their place in -i {}", printable(first.name),
         first.shape ? describe(*first.shape) + " has" : "has only", shell_word(join(shapes, ", ")));
}

ElementType input_element(const SourcePort& input) {
  if (input.element_code == 0 || input.name.empty()) refuse("it is not a named tensor of numbers");
  return element_type_of(input.element_code);
}

Tensor pinned_value(const SourcePort& input, const Tensor& given) {
  TensorType type{input.name, input_element(input), given.shape};
  count_runs({given}, {type});  // refuses numbers that the type cannot hold
  Tensor value = conform(given, type);
  Shape allowed;
  for (const SourceDimension& axis : input.shape.value_or(Dimensions{})) allowed.push_back(axis.size.value_or(-1));
  if (!input.shape || fits_shape(value.shape, allowed)) return value;
  if (value.size() != 1 || !is_sized(input)) {
    refuse("its shape is {}, but the value is {}", describe(*input.shape), to_string(value.shape));
  }
  value.shape = known_sizes(*input.shape);
  check_shape(value.shape);
  with_storage(value.element, [&](auto data) { (value.*data).resize(value.size(), (value.*data)[0]); });
  return value;
}

}  // namespace

const SourceNode* enclosing_node(const SourceModel& model, const std::string& tensor) {
  const SourceNode* enclosing = nullptr;
  const auto is_graph = [](const auto& entry) {
    return std::holds_alternative<std::shared_ptr<const SourceGraph>>(entry.second);
  };
  for (const SourceNode& node : model.graph.nodes) {
    if (llvm::is_contained(node.outputs, tensor)) return nullptr;
    const bool encloses = model.functions.contains(node.type) || std::ranges::any_of(node.attributes, is_graph);
    if (encloses && tensor.starts_with(node.name + "/")) enclosing = &node;
  }
  return enclosing;
}

Names choose_outputs(const SourceModel& model, const Names& requested) {
  const SourceGraph& graph = model.graph;
  if (requested.empty()) {
    if (graph.outputs.empty()) refuse("the model has no outputs; name tensors with -o");
    return names_of(graph.outputs);
  }
  Names tensors = names_of(graph.inputs);
  for (const auto& initializer : graph.initializers) tensors.push_back(initializer.first);
  for (const SourceNode& node : graph.nodes) tensors.insert(tensors.end(), node.outputs.begin(), node.outputs.end());
  Names outputs;
  for (auto next = requested.begin(); next != requested.end();) {
    const std::string& given = *next++;
    std::optional<std::string> name = match_name(given, tensors);
    // The command line splits a name that holds commas.
    for (std::string joined = given; !name && next != requested.end(); name = match_name(joined, tensors)) {
      if (std::ranges::none_of(tensors, [&](const std::string& known) { return known.starts_with(joined + ","); }))
        break;
      joined += "," + *next++;
    }
    if (!name && enclosing_node(model, given) != nullptr) name = given;
    if (!name) refuse_output(graph, given, tensors);
    if (llvm::is_contained(outputs, *name)) refuse("-o names the tensor '{}' twice", printable(*name));
    outputs.push_back(*name);
  }
  return outputs;
}

void size_inputs(SourceGraph& graph, const InputShapes& shapes) {
  InputShapes by_input;
  for (const auto& [given, sizes] : shapes) {
    const std::string name = given.empty() ? given : find_input(graph, given, "-i")->name;
    if (!by_input.emplace(name, sizes).second) refuse("-i names the input '{}' twice", printable(name));
  }
  for (SourcePort& input : graph.inputs) {
    const auto found = by_input.find(by_input.contains(input.name) ? input.name : "");
    if (found != by_input.end()) apply_sizes(input, found->second, found->first.empty());
  }
  const std::map<std::string, int64_t> symbols = symbol_sizes(graph.inputs);
  for (SourcePort& input : graph.inputs) {
    for (size_t axis = 0; input.shape && axis < input.shape->size(); ++axis) {
      auto& [size, symbol] = (*input.shape)[axis];
      if (!size && symbols.contains(symbol)) size = symbols.at(symbol);
    }
  }
}

void pin_inputs(SourceGraph& graph, const std::map<std::string, Tensor>& values) {
  for (const auto& [given, value] : values) {
    const auto input = find_input(graph, given, "--pin");
    try {
      graph.initializers[input->name] = [pinned = pinned_value(*input, value)] { return pinned; };
    } catch (const UserError& error) {
      refuse("--pin '{}': {}", printable(input->name), error.what());
    }
    graph.inputs.erase(input);
  }
}

std::vector<TensorType> choose_inputs(const SourceModel& model, const Names& outputs) {
  const auto read = names_read(order_nodes(model.graph, outputs), outputs);
  std::vector<SourcePort> needed = model.graph.inputs;
  std::erase_if(needed, [&](const SourcePort& input) { return !read.contains(input.name); });
  std::vector<TensorType> types;
  for (const SourcePort& input : model.keeps_unread_inputs ? model.graph.inputs : needed) {
    try {
      const ElementType element = input_element(input);
      if (is_sized(input)) {
        check_shape(known_sizes(*input.shape));
        types.push_back({input.name, element, known_sizes(*input.shape)});
      }
    } catch (const UserError& error) {
      if (read.contains(input.name)) refuse("input '{}': {}", printable(input.name), error.what());
    }
  }
  const auto unsized = std::ranges::find_if_not(needed, is_sized);
  if (unsized != needed.end()) refuse_unsized(*unsized, needed);
  return types;
}

}  // namespace systola::onnx_import
