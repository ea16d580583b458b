#pragma once

#include <string>
#include <vector>

#include "compiler/onnx/source.h"
#include "graph/builder.h"

namespace systola::onnx_import {

/// Converts the nodes that the named tensors depend on, and gives those tensors. The builder holds the model's inputs.
/// Functions and subgraphs are inlined. After a node is refused the rest
/// are still looked at, so that the refusal lists every fault.
std::vector<ValueId> translate(const SourceModel& model, const std::vector<std::string>& wanted, GraphBuilder& builder);

}  // namespace systola::onnx_import
