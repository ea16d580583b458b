// Shows the Python tests what the importer alone makes of a model, apart from what later stages can run.
//
//   importer_probe                  lists the operators: type, place and notes, between tabs
//   importer_probe MODEL I O [DIR]  prints the simplified graph, given the arguments of -i and -o; with a folder, also
//                                   interprets it on that folder's input_N.npy and writes output_N.npy

#include <array>
#include <iostream>

#include "compiler/import.h"
#include "compiler/onnx/import.h"
#include "compiler/onnx/operators.h"
#include "compiler/simplify/simplify.h"
#include "graph/graph_json.h"
#include "graph/interpreter.h"
#include "runtime/io/npy.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {
namespace {

void list_operators() {
  constexpr std::array places = {"array", "host", "compiler"};
  for (const onnx_import::Operator& entry : onnx_import::all_operators()) {
    std::cout << entry.type << '\t' << places[static_cast<size_t>(entry.place)] << '\t' << entry.notes << '\n';
  }
}

void interpret_files(const Graph& graph, const std::filesystem::path& folder) {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < graph.inputs.size(); ++i) inputs.push_back(read_npy(folder / fmt::format("input_{}.npy", i)));
  // Through the JSON form, as host operators go.
  const std::vector<Tensor> outputs = interpret(graph_from_json(graph_to_json(graph)), inputs);
  for (size_t i = 0; i < outputs.size(); ++i)
    write_file(folder / fmt::format("output_{}.npy", i), encode_npy(outputs[i]));
}

void probe(const std::vector<std::string>& arguments) {
  if (arguments.empty()) return list_operators();
  ImportOptions options{parse_input_shapes(arguments.at(1)), {}};
  for (const std::string_view name : split(arguments.at(2), ',')) {
    if (!name.empty()) options.outputs.emplace_back(name);
  }
  Graph graph = import_model(arguments[0], {options});
  simplify(graph);
  std::cout << print_graph(graph);
  if (arguments.size() > 3) interpret_files(graph, arguments[3]);
}

}  // namespace
}  // namespace systola

int main(int argc, char** argv) {
  try {
    systola::probe({argv + 1, argv + argc});
    return 0;
  } catch (const systola::UserError& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
