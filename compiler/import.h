#pragma once

#include <filesystem>

#include "compiler/options.h"
#include "graph/graph.h"

namespace systola {

/// Reads an ONNX model or a TensorFlow frozen graph, whichever the file holds. See import_onnx for what it gives.
/// A cut that a refusal advises leaves nothing for the host that the options forbid it.
Graph import_model(const std::filesystem::path& model, const CompileOptions& options = {});

}  // namespace systola
