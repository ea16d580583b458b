#include "compiler/onnx/import.h"

#include <algorithm>
#include <new>

#include "compiler/onnx/ports.h"
#include "compiler/onnx/source.h"
#include "compiler/onnx/translate.h"
#include "graph/builder.h"
#include "support/error.h"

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

Graph import_source(const SourceModel& model, const ImportOptions& options) {
  const std::vector<std::string> outputs = choose_outputs(model.graph, options.outputs);
  GraphBuilder builder;
  for (const TensorType& input : choose_inputs(model.graph, options.input_shapes, outputs)) {
    builder.input(input.name, input.shape, input.element);
  }
  const std::vector<ValueId> values = translate(model, outputs, builder);
  for (size_t i = 0; i < values.size(); ++i) {
    builder.label(outputs[i], "Identity");
    builder.output(values[i], outputs[i], output_element(model.graph, outputs[i], builder.element(values[i])));
  }
  Graph graph = builder.finish();
  remove_unused(graph);
  verify_graph(graph);
  return graph;
}

template <typename Reader>
Graph import_within_memory(const Reader& read, const ImportOptions& options) {
  try {
    return import_source(read(), options);
  } catch (const std::bad_alloc&) {
    refuse("the model does not fit in this machine's memory");
  }
}

}  // namespace

Graph import_onnx(const std::filesystem::path& model, const ImportOptions& options) {
  return import_within_memory([&] { return read_source(model); }, options);
}

Graph import_onnx_bytes(std::string_view model, const ImportOptions& options) {
  return import_within_memory([&] { return parse_source(model); }, options);
}

}  // namespace systola
