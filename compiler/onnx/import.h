#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "compiler/onnx/source.h"
#include "compiler/options.h"
#include "graph/graph.h"

namespace systola {

/// Reads an ONNX model as a graph with its shapes and folded constants, or refuses it with the node and the value at
/// fault. Only what the outputs depend on is judged. Inputs and outputs keep their ONNX names, order and element types,
/// so an input may have no readers. Every output is a constant
/// or a node's result, and none appears twice.
Graph import_onnx(const std::filesystem::path& model, const ImportOptions& options = {});

/// The same for a model in memory, which cannot have external weights.
Graph import_onnx_bytes(std::string_view model, const ImportOptions& options = {});

/// The same for a model of any format, which `read` brings into the importer's form.
Graph import_source(const std::function<onnx_import::SourceModel()>& read, const ImportOptions& options);

/// Reads the argument of --pin, such as "rate=16000", "size=[2,3]" or "mask=mask.npy".
std::pair<std::string, Tensor> parse_pinned_input(std::string_view text);

/// Reads the argument of -i, such as "image [1,224,224,3], state [,8]" or "[4]".
InputShapes parse_input_shapes(std::string_view text);

}  // namespace systola
