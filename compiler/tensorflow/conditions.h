#pragma once

// TensorFlow 1 writes a condition, such as Keras's choice between training and inference, as dataflow: a Switch sends a
// tensor down one of two paths, and a Merge takes whichever of its inputs was computed.

#include <string_view>
#include <unordered_map>
#include <vector>

#include "compiler/onnx/source.h"

namespace systola::tensorflow_import {

class ConstantFinder {
 public:
  explicit ConstantFinder(const std::vector<onnx_import::SourceNode>& nodes);

  /// The values of the Const that a tensor is a copy of, or null.
  const onnx_import::StoredTensor* find(std::string_view tensor) const;

 private:
  std::unordered_map<std::string_view, const onnx_import::SourceNode*> producers_;
};

/// Removes the paths that a constant condition does not take, and turns its Switch and Merge nodes into Identity. A
/// node's captures are the nodes that it waits for.
void resolve_conditions(std::vector<onnx_import::SourceNode>& nodes);

}  // namespace systola::tensorflow_import
