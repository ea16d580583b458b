#include "compiler/onnx/operators.h"

#include <algorithm>

namespace systola::onnx_import {
namespace {

std::vector<Operator> collect_operators() {
  std::vector<Operator> operators;
  for (const auto table :
       {activation_operators(), arithmetic_operators(), constant_operators(), indexing_operators(), layout_operators(),
        linear_operators(), normalization_operators(), pooling_operators(), quantized_operators(),
        recurrent_operators(), reduction_operators(), resize_operators(), splitting_operators()}) {
    operators.insert(operators.end(), table.begin(), table.end());
  }
  std::ranges::sort(operators, {}, &Operator::type);
  return operators;
}

}  // namespace

const std::vector<Operator>& all_operators() {
  static const std::vector<Operator> operators = collect_operators();
  return operators;
}

const Operator* find_operator(std::string_view type) {
  const auto found = std::ranges::lower_bound(all_operators(), type, {}, &Operator::type);
  return found != all_operators().end() && found->type == type ? &*found : nullptr;
}

}  // namespace systola::onnx_import
