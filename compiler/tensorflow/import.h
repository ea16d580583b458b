#pragma once

#include <filesystem>
#include <string_view>

#include "compiler/options.h"
#include "graph/graph.h"

namespace systola {

/// Reads a TensorFlow GraphDef whose variables are constants, as import_onnx reads an ONNX model. Tensors keep
/// TensorFlow's order of axes, and the graph has only the inputs that its outputs depend on. `path` is for refusals.
Graph import_frozen_graph(std::string_view bytes, const ImportOptions& options = {},
                          const std::filesystem::path& path = "model.pb");

}  // namespace systola
