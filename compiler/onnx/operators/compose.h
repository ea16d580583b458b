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

/// 0, 1, 2 and so on, along one axis of a tensor of this rank.
ValueId positions(GraphBuilder& builder, int64_t count, int axis = 0, int rank = 1);

inline bool is_constant(const GraphBuilder& builder, ValueId x) { return builder.graph().constant(x) != nullptr; }

inline int rank_of(const GraphBuilder& builder, ValueId x) { return static_cast<int>(builder.graph().shape(x).size()); }

/// An input that must be one integer, known at compile time, from `least` to the limit on a tensor's size.
int64_t constant_count(NodeReader& node, size_t index, std::string_view role, int64_t least = 1);

/// Casts integers to float32.
ValueId as_real(GraphBuilder& builder, ValueId x);

inline ValueId where(GraphBuilder& builder, ValueId condition, ValueId yes, ValueId no) {
  return builder.add(op::Select{}, {condition, yes, no});
}

/// function(x, value).
ValueId with_scalar(GraphBuilder& builder, BinaryFunction function, ValueId x, double value);

/// x * factor, or x itself.
ValueId scaled(GraphBuilder& builder, ValueId x, double factor);

/// `count` positions along an axis; `index_of` gives each one's source, or -1 for `fill`. Gives x if nothing moves.
ValueId take(GraphBuilder& builder, ValueId x, int axis, int64_t count, const std::function<int64_t(int64_t)>& index_of,
             float fill = 0);

ValueId slice(GraphBuilder& builder, ValueId x, int axis, int64_t start, int64_t count, int64_t step = 1);

/// ONNX's Gather: the indices' axes take the place of `axis`. They may be negative, and need not be constant.
ValueId gather(GraphBuilder& builder, ValueId x, int axis, ValueId indices);

/// Repeats axes of size 1, as broadcasting against `shape` would.
ValueId expand(GraphBuilder& builder, ValueId x, const Shape& shape);

/// Reshapes x so that its first axis broadcasts against axis `axis` of a tensor of this rank.
ValueId align(GraphBuilder& builder, ValueId x, int axis, int rank);

/// Drops axes, each of size 1.
ValueId squeeze(GraphBuilder& builder, ValueId x, const std::vector<int>& axes);

/// Adds an axis of size 1.
ValueId unsqueeze(GraphBuilder& builder, ValueId x, int axis);

/// Joins tensors along a new axis, which may be negative.
ValueId stack(GraphBuilder& builder, std::vector<ValueId> parts, int64_t axis);

/// Moves one axis, and keeps the order of the others. Either position may be negative.
ValueId move_axis(GraphBuilder& builder, ValueId x, int64_t from, int64_t to);

/// Room for `count` windows of at most `taps` taps each.
op::AxisWindows empty_windows(GraphBuilder& builder, int axis, int64_t count, int64_t taps);

// These keep the rank.
ValueId reduce(GraphBuilder& builder, op::Reduction reduction, ValueId x, const std::vector<int>& axes);
ValueId mean(GraphBuilder& builder, ValueId x, const std::vector<int>& axes);

/// The p-norm, given how to sum.
ValueId norm(GraphBuilder& builder, ValueId x, int64_t p, const std::function<ValueId(ValueId)>& sum);

/// The axes from `first` to the last.
std::vector<int> axes_from(int first, int rank);

/// Converts the node as the operator of another type would, and gives the first output.
ValueId convert_as(NodeReader& node, std::string_view type);

// Conversions that the quantized operators share with their float forms. They read the node's attributes.
ValueId convolve(NodeReader& node, std::vector<ValueId> inputs);
ValueId multiply_matrices(GraphBuilder& builder, ValueId a, ValueId b);
ValueId gemm_product(NodeReader& node, ValueId a, ValueId b);
ValueId average_pool(NodeReader& node, ValueId x);
ValueId softmax(NodeReader& node, ValueId x, int64_t opset, bool logarithmic);

}  // namespace systola::onnx_import
