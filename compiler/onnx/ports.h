#pragma once

// The model's inputs and outputs, as -i, --pin and -o choose them.

#include <map>
#include <string>
#include <vector>

#include "compiler/onnx/source.h"
#include "compiler/options.h"

namespace systola::onnx_import {

/// The tensors that -o names, with or without ":0", or else the graph's outputs.
std::vector<std::string> choose_outputs(const SourceModel& model, const std::vector<std::string>& requested);

/// For a tensor inside a function or a subgraph, such as "block/x": the node of the graph that it lies in. Null for
/// others.
const SourceNode* enclosing_node(const SourceModel& model, const std::string& tensor);

/// Fills the inputs' unknown sizes from -i. A size that it gives to a symbol in one input holds in the others too.
void size_inputs(SourceGraph& graph, const InputShapes& shapes);

/// Turns inputs into initializers of their own types and shapes. One number fills a whole input.
void pin_inputs(SourceGraph& graph, const std::map<std::string, Tensor>& values);

/// The model's inputs with every size known. An unknown batch is 1. An input that cannot be described is refused if the
/// outputs depend on it, and otherwise left out.
std::vector<TensorType> choose_inputs(const SourceModel& model, const std::vector<std::string>& outputs);

}  // namespace systola::onnx_import
