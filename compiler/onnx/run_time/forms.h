#pragma once

// The usual conversion of an operator lists positions, which takes fixed sizes and constant settings. Where those
// depend on the data, these forms compute the positions on the host instead. An operator that never asks for a size,
// such as Add, needs no second form.

#include <span>
#include <string_view>

#include "compiler/onnx/operators.h"

namespace systola::onnx_import::run_time {

struct Form {
  std::string_view type;
  Operand (*convert)(NodeReader&);
  size_t first_setting = SIZE_MAX;  ///< the usual conversion needs constants from this input on
};

std::span<const Form> branching_forms();
std::span<const Form> indexing_forms();
std::span<const Form> shaping_forms();

}  // namespace systola::onnx_import::run_time
