#pragma once

// Sizes that depend on the data, such as the number of boxes that a detector keeps. A value's rank is always known, and
// its shape holds kRunTimeSize for each such axis. A Tensor always has its true shape. Only the host runs a node that
// reads or gives such a value.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace systola {

inline constexpr int64_t kRunTimeSize = -1;

/// The data can ask for any size, so such a tensor has a tighter limit than one that the compiler has seen.
inline constexpr int64_t kMaxRunTimeElements = int64_t{1} << 26;

inline bool has_run_time_size(const Shape& shape) { return std::ranges::find(shape, kRunTimeSize) != shape.end(); }

/// Whether any of these values has one.
bool has_run_time_size(const Graph& graph, const std::vector<ValueId>& ids);

/// Whether the node reads or gives a value that has one.
bool has_run_time_size(const Graph& graph, const Node& node);

/// Whether two sizes can be equal when the model runs.
inline bool may_match(int64_t a, int64_t b) { return a == b || a == kRunTimeSize || b == kRunTimeSize; }

/// Whether a tensor's shape is one that a value's shape allows.
bool fits_shape(const Shape& actual, const Shape& declared);

/// The shape with `size` in place of each run-time size.
Shape assume_size(Shape shape, int64_t size);

/// The shape of an operation's result on these tensors, where `declared` is its type in the graph. A size that only the
/// operation itself can tell, as NonZero's, stays kRunTimeSize. Refuses tensors that do not suit the operation.
Shape actual_shape(const Operation& operation, const std::vector<const Tensor*>& inputs, const TensorType& declared);

}  // namespace systola
