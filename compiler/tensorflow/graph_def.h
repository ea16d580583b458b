#pragma once

#include <optional>
#include <string_view>

#include "compiler/onnx/source.h"

namespace systola::tensorflow_import {

/// Whether a file that starts so is laid out as a GraphDef, which no ONNX model is.
bool looks_like_graph_def(std::string_view head);

/// Reads a frozen graph into the importer's form, or gives nothing if the bytes are damaged. The nodes keep
/// TensorFlow's operations and attributes, with element types numbered as in ONNX. A node's first output has the node's
/// name, and the others end in ":1" and so on. The graph's outputs are those of the nodes that no other reads.
std::optional<onnx_import::SourceModel> parse_graph_def(std::string_view bytes);

}  // namespace systola::tensorflow_import
