#pragma once

#include <filesystem>
#include <optional>

#include "graph/tensor.h"

namespace onnx {
class SparseTensorProto;
class TensorProto;
}  // namespace onnx

namespace systola::onnx_import {

/// Where external weights must lie. A model in memory has none.
using ModelFolder = std::optional<std::filesystem::path>;

/// Refuses a tensor whose data does not fill its shape, or lies outside the folder.
Tensor decode_tensor(const onnx::TensorProto& proto, const ModelFolder& folder);
Tensor decode_tensor(const onnx::SparseTensorProto& proto, const ModelFolder& folder);

}  // namespace systola::onnx_import
