#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "compiler/onnx/source.h"

namespace systola::onnx_import {

/// The nodes that the named tensors depend on, each after those that it reads and otherwise in the file's order.
/// Refuses a cycle, and a tensor that is defined twice.
std::vector<const SourceNode*> order_nodes(const SourceGraph& graph, const std::vector<std::string>& wanted);

using NameSet = std::unordered_set<std::string_view>;

/// The wanted tensors, and those that the nodes read.
NameSet names_read(const std::vector<const SourceNode*>& nodes, const std::vector<std::string>& wanted);

}  // namespace systola::onnx_import
