#pragma once

// What a refusal may advise. Each is offered only where following it works.

#include <string>
#include <utility>
#include <vector>

#include "graph/builder.h"

namespace systola::onnx_import {

/// Such as "; fix it with --pin 'rate=VALUE'", where a few numbers among the model's inputs decide this value. Empty
/// where whole tensors do, since pinning those would leave nothing to compute.
std::string advise_pinning(const GraphBuilder& builder, ValueId value);

/// The same for the run-time sizes of these values.
std::string advise_pinning_sizes(const GraphBuilder& builder, const std::vector<ValueId>& values);

/// Of tensors that could still be computed, those that -o can name. None if they hold no product with weights, since
/// the array would be left without work.
std::vector<std::string> choose_cut(const Graph& graph, const std::vector<std::pair<std::string, ValueId>>& tensors);

}  // namespace systola::onnx_import
