#pragma once

#include "compiler/onnx/operators/compose.h"

namespace systola::onnx_import {

/// Shapes a scale or a zero point to broadcast against x: one number, one for each position of an axis, or one for each
/// block of positions.
ValueId spread(GraphBuilder& builder, ValueId parameter, ValueId x, int64_t given_axis, int64_t block = 0);

/// Limits a Quantize's integers to a range narrower than their type's. That is how the graph spells a narrow quantizer.
ValueId narrow(GraphBuilder& builder, ValueId integers, int64_t least, int64_t greatest);

}  // namespace systola::onnx_import
