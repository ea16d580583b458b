#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/onnx/node_reader.h"

namespace systola::onnx_import {

namespace run_time {
struct Form;
}  // namespace run_time

/// Where an operator runs when it depends on the model's input. With constant inputs, all are folded.
enum class Place : uint8_t { Array, Host, Compiler };

struct Operator {
  std::string_view type;
  Operand (*convert)(NodeReader&);  ///< gives the first output
  Place place;
  std::string_view notes = {};  ///< for the manual
  const run_time::Form* run_time_form = nullptr;

  /// Converts a node, in the run-time form if its inputs need that, and gives its outputs.
  std::vector<Operand> run(NodeReader& node, std::vector<bool> wanted) const;
};

// One table for each file under operators/.
std::span<const Operator> activation_operators();
std::span<const Operator> arithmetic_operators();
std::span<const Operator> attention_operators();
std::span<const Operator> classical_operators();
std::span<const Operator> constant_operators();
std::span<const Operator> control_operators();
std::span<const Operator> einsum_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> integer_product_operators();
std::span<const Operator> layout_operators();
std::span<const Operator> linear_operators();
std::span<const Operator> low_bit_operators();
std::span<const Operator> mask_operators();
std::span<const Operator> normalization_operators();
std::span<const Operator> pooling_operators();
std::span<const Operator> qonnx_operators();
std::span<const Operator> recurrent_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> resize_operators();
std::span<const Operator> sampling_operators();
std::span<const Operator> scatter_operators();
std::span<const Operator> selection_operators();
std::span<const Operator> signal_operators();
std::span<const Operator> splitting_operators();
std::span<const Operator> static_quantization_operators();

/// Sorted by type.
const std::vector<Operator>& all_operators();

/// Null for an operator that is not supported. Knows the other names of QONNX's domains.
const Operator* find_operator(std::string_view type);

}  // namespace systola::onnx_import
