#pragma once

// TensorFlow's operations. Each converts by restating itself as ONNX operators, so that no arithmetic is written twice.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/onnx/operators/compose.h"

namespace systola::tensorflow_import {

using namespace onnx_import;

/// Of the operators that `apply` names.
inline constexpr int64_t kOnnxOpset = 18;

struct Conversion {
  std::string_view type;
  Operand (*convert)(NodeReader&);
};

// One table for each file.
std::span<const Conversion> arithmetic_conversions();
std::span<const Conversion> image_conversions();
std::span<const Conversion> layout_conversions();

/// Null for an operation that is not supported.
const Operator* find_operation(std::string_view type);

/// Converts one ONNX operator, and gives its outputs, or the first of them.
std::vector<ValueId> apply_all(NodeReader& node, std::string_view type, std::vector<Operand> inputs,
                               const Attributes& attributes, size_t output_count);
ValueId apply(NodeReader& node, std::string_view type, std::vector<Operand> inputs, const Attributes& attributes = {});

ValueId list_constant(NodeReader& node, const Shape& values);

/// An input that must be one constant integer. `role` is its name in TensorFlow's documentation.
int64_t constant_integer(NodeReader& node, size_t index, std::string_view role);

/// Gives the node these outputs, and returns the first.
Operand set_outputs(NodeReader& node, const std::vector<ValueId>& outputs);

}  // namespace systola::tensorflow_import
