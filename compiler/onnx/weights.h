#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "graph/tensor.h"

namespace onnx {
class SparseTensorProto;
class TensorProto;
}  // namespace onnx

namespace systola::onnx_import {

/// Where external weights must lie.
struct WeightFolders {
  std::filesystem::path own;
  /// In Hugging Face's cache, the model and its weights are links into a folder named blobs. Empty elsewhere.
  std::filesystem::path blobs;
};

/// A model in memory has none.
using ModelFolder = std::optional<WeightFolders>;

ModelFolder folder_of_model(const std::filesystem::path& model);

/// As element_type_of, and also the integers of 4 and 2 bits that only weights and zero points may have.
ElementType stored_element_type_of(int64_t code);

/// Spreads out numbers of 8, 4 or 2 bits that are packed into bytes, the first in the lowest bits.
std::vector<int64_t> unpack_bits(const std::vector<int64_t>& bytes, int bits);

/// Refuses a tensor whose data does not fill its shape, or lies outside the folder.
Tensor decode_tensor(const onnx::TensorProto& proto, const ModelFolder& folder);
Tensor decode_tensor(const onnx::SparseTensorProto& proto, const ModelFolder& folder);

}  // namespace systola::onnx_import
