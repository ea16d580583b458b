#include "compiler/tensorflow/import.h"

#include "compiler/onnx/foreign_files.h"
#include "compiler/onnx/import.h"
#include "compiler/tensorflow/graph_def.h"

namespace systola {

Graph import_frozen_graph(std::string_view bytes, const ImportOptions& options, const std::filesystem::path& path) {
  const auto read = [&] {
    std::optional<onnx_import::SourceModel> model = tensorflow_import::parse_graph_def(bytes);
    if (!model) onnx_import::refuse_foreign_file(bytes.substr(0, onnx_import::kHeadBytes), path);
    return std::move(*model);
  };
  return import_source(read, options);
}

}  // namespace systola
