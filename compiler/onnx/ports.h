#pragma once

// The model's inputs and outputs, as -i and -o choose them.

#include <string>
#include <vector>

#include "compiler/onnx/source.h"
#include "compiler/options.h"

namespace systola::onnx_import {

/// The tensors that -o names, with or without ":0", or else the graph's outputs.
std::vector<std::string> choose_outputs(const SourceGraph& graph, const std::vector<std::string>& requested);

/// The graph's inputs with every size known. An unknown batch is 1. An input that cannot be described is refused if the
/// outputs depend on it, and otherwise left out.
std::vector<TensorType> choose_inputs(const SourceGraph& graph, const InputShapes& shapes,
                                      const std::vector<std::string>& outputs);

}  // namespace systola::onnx_import
