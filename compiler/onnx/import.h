#pragma once

#include <filesystem>
#include <string_view>

#include "compiler/options.h"
#include "graph/graph.h"

namespace systola {

/// Reads an ONNX model as a graph with static shapes and folded constants, or refuses it with the node and the value at
/// fault. Only what the outputs depend on is judged. Inputs and outputs keep their ONNX names, order and element types,
/// so an input may have no readers. Every output is a constant
/// or a node's result, and none appears twice.
Graph import_onnx(const std::filesystem::path& model, const ImportOptions& options = {});

/// The same for a model in memory, which cannot have external weights.
Graph import_onnx_bytes(std::string_view model, const ImportOptions& options = {});

/// Reads the argument of -i, such as "image [1,224,224,3], state [,8]" or "[4]".
InputShapes parse_input_shapes(std::string_view text);

}  // namespace systola
