#pragma once

// The pieces of operators/compose.h, for tensors whose sizes may depend on the data.

#include <span>
#include <vector>

#include "compiler/onnx/run_time/integers.h"

namespace systola::onnx_import::run_time {

Sizes sizes_of(GraphBuilder& builder, ValueId x);
Integers product(GraphBuilder& builder, std::span<const Integers> sizes);

/// One of the sizes may be -1, for whatever is left.
ValueId reshape(GraphBuilder& builder, ValueId x, const Sizes& sizes);
ValueId flatten(GraphBuilder& builder, ValueId x);

/// Drops axes. A run in which one of them does not have size 1 is refused.
ValueId squeeze(GraphBuilder& builder, ValueId x, const std::vector<int>& axes);

/// Adds axes of size 1, which are numbered as in the result.
ValueId unsqueeze(GraphBuilder& builder, ValueId x, std::vector<int> axes);

/// The list 0, 1, ... count - 1.
Integers positions(const Integers& count);

/// A list, laid along one axis of a tensor of this rank.
ValueId along(const Integers& list, int axis, int rank);

/// The listed positions along an axis. A negative one counts from the end.
ValueId pick(ValueId x, int axis, const Integers& list);

/// Repeats axes of size 1, as broadcasting against these sizes would.
ValueId expand(GraphBuilder& builder, ValueId x, const Sizes& sizes);

// These keep the rank.
ValueId reduce(GraphBuilder& builder, op::Reduction reduction, ValueId x, const std::vector<int>& axes);
ValueId mean(GraphBuilder& builder, ValueId x, const std::vector<int>& axes);

}  // namespace systola::onnx_import::run_time
