#include "compiler/onnx/import.h"

#include <algorithm>
#include <iterator>
#include <new>

#include "compiler/onnx/ports.h"
#include "compiler/onnx/source.h"
#include "compiler/onnx/translate.h"
#include "graph/builder.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

using namespace onnx_import;

/// Floating types mix freely inside the graph, so an output takes the one that the model declares.
ElementType output_element(const SourceGraph& graph, const std::string& name, ElementType computed) {
  const auto declared = std::ranges::find(graph.outputs, name, &SourcePort::name);
  if (declared == graph.outputs.end() || declared->element_code == 0) return computed;
  const ElementType element = element_type_of(declared->element_code);
  return is_floating(element) && is_floating(computed) ? element : computed;
}

/// A tensor inside a function or a subgraph is computed with the node around it, and then found by its name.
std::vector<ValueId> compute_tensors(const SourceModel& model, const std::vector<std::string>& names,
                                     GraphBuilder& builder) {
  std::vector<std::string> wanted = names;
  std::vector<size_t> inner;
  for (size_t i = 0; i < names.size(); ++i) {
    const SourceNode* node = enclosing_node(model, names[i]);
    if (node == nullptr || node->outputs.empty()) continue;
    inner.push_back(i);
    wanted[i] = node->outputs[0];
    std::ranges::copy_if(node->outputs, std::back_inserter(wanted),
                         [](const std::string& name) { return !name.empty(); });
  }
  for (const TensorType& input : choose_inputs(model, wanted)) builder.input(input.name, input.shape, input.element);
  std::vector<ValueId> values = translate(model, wanted, builder);
  values.resize(names.size());
  const std::vector<Value>& all = builder.graph().values;
  for (const size_t i : inner) {
    const auto found = std::ranges::find(all, names[i], [](const Value& value) { return value.type.name; });
    if (found == all.end())
      refuse("-o: the model has no tensor '{}'; leave out -o to take its outputs", printable(names[i]));
    values[i] = static_cast<ValueId>(found - all.begin());
  }
  return values;
}

Graph translate_model(SourceModel model, const ImportOptions& options) {
  size_inputs(model.graph, options.input_shapes);
  pin_inputs(model.graph, options.pinned_inputs);
  const std::vector<std::string> outputs = choose_outputs(model, options.outputs);
  GraphBuilder builder;
  const std::vector<ValueId> values = compute_tensors(model, outputs, builder);
  for (size_t i = 0; i < values.size(); ++i) {
    builder.label(outputs[i], "Identity");
    builder.output(values[i], outputs[i], output_element(model.graph, outputs[i], builder.element(values[i])));
  }
  Graph graph = builder.finish();
  remove_unused(graph);
  graph.class_names = std::move(model.class_names);
  verify_graph(graph);
  return graph;
}

}  // namespace

Graph import_source(const std::function<SourceModel()>& read, const ImportOptions& options) {
  try {
    return translate_model(read(), options);
  } catch (const std::bad_alloc&) {
    refuse("the model does not fit in this machine's memory");
  }
}

Graph import_onnx(const std::filesystem::path& model, const ImportOptions& options) {
  return import_source([&] { return read_source(model); }, options);
}

Graph import_onnx_bytes(std::string_view model, const ImportOptions& options) {
  return import_source([&] { return parse_source(model); }, options);
}

}  // namespace systola
