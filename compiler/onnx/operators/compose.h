#pragma once

// The pieces that several operators' conversions are made of.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "compiler/onnx/operators.h"
#include "graph/shapes.h"
#include "support/error.h"

namespace systola::onnx_import {

using BinaryFunction = op::BinaryFunction;
using UnaryFunction = op::UnaryFunction;

/// A constant of rank 0. Refuses a value that an integer type does not hold.
ValueId scalar(GraphBuilder& builder, double value, ElementType element);

ValueId integer_constant(GraphBuilder& builder, Shape shape, std::vector<int64_t> values);

/// function(x, value).
ValueId with_scalar(GraphBuilder& builder, BinaryFunction function, ValueId x, double value);

/// x * factor, or x itself.
ValueId scaled(GraphBuilder& builder, ValueId x, double factor);

/// `count` positions along an axis; `index_of` gives each one's source, or -1 for `fill`. Gives x if nothing moves.
ValueId take(GraphBuilder& builder, ValueId x, int axis, int64_t count, const std::function<int64_t(int64_t)>& index_of,
             float fill = 0);

ValueId slice(GraphBuilder& builder, ValueId x, int axis, int64_t start, int64_t count, int64_t step = 1);

/// Repeats axes of size 1, as broadcasting against `shape` would.
ValueId expand(GraphBuilder& builder, ValueId x, const Shape& shape);

/// Reshapes x so that its first axis broadcasts against axis `axis` of a tensor of this rank.
ValueId align(GraphBuilder& builder, ValueId x, int axis, int rank);

/// Drops axes, each of size 1.
ValueId squeeze(GraphBuilder& builder, ValueId x, const std::vector<int>& axes);

/// Room for `count` windows of at most `taps` taps each.
op::AxisWindows empty_windows(GraphBuilder& builder, int axis, int64_t count, int64_t taps);

// These keep the rank.
ValueId reduce(GraphBuilder& builder, op::Reduction reduction, ValueId x, const std::vector<int>& axes);
ValueId mean(GraphBuilder& builder, ValueId x, const std::vector<int>& axes);

/// The p-norm, given how to sum.
ValueId norm(GraphBuilder& builder, ValueId x, int64_t p, const std::function<ValueId(ValueId)>& sum);

/// The axes from `first` to the last.
std::vector<int> axes_from(int first, int rank);

// Conversions that the quantized operators share with their float forms. They read the node's attributes.
ValueId convolve(NodeReader& node, std::vector<ValueId> inputs);
ValueId multiply_matrices(GraphBuilder& builder, ValueId a, ValueId b);
ValueId gemm_product(NodeReader& node, ValueId a, ValueId b);
ValueId average_pool(NodeReader& node, ValueId x);
ValueId softmax(NodeReader& node, ValueId x, int64_t opset, bool logarithmic);

}  // namespace systola::onnx_import
