#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace systola {

/// The limits on a tensor, far above real use. They keep all arithmetic on sizes from overflowing.
inline constexpr size_t kMaxRank = 16;
inline constexpr int64_t kMaxTensorElements = int64_t{1} << 31;

/// Refuses a shape that has a negative size or passes a limit.
void check_shape(const Shape& shape);

/// The shape that two broadcast to, as in NumPy. Refuses shapes that do not. A run-time size may turn out to be 1.
Shape broadcast_shapes(const Shape& left, const Shape& right);

/// A row-major tensor seen as [outer, size, inner] around one of its axes.
struct AxisSplit {
  int64_t outer = 1;
  int64_t size = 1;
  int64_t inner = 1;
};

AxisSplit split_at_axis(const Shape& shape, int axis);

/// The least and the greatest value of an integer type. Uint64 ends where Int64 does.
std::pair<int64_t, int64_t> integer_range(ElementType element);

/// The 8-bit type that holds a narrower one. Any other type stays.
ElementType in_whole_bytes(ElementType element);

/// Calls `body` with the member of Tensor that holds elements of this type.
template <typename Body>
void with_storage(ElementType element, const Body& body) {
  is_floating(element) ? body(&Tensor::floats) : body(&Tensor::integers);
}

/// The type of an operation's result, without a name. `stated` gives what the operation leaves open: the shape of a
/// Reshape, what is known of a ReshapeTo's, the spatial sizes of a Conv or a RoiAlign, the length of TopIndices' axis
/// and the element type of a Cast. Refuses inputs that do not suit the operation.
TensorType infer_result(const Graph& graph, const Operation& operation, const std::vector<ValueId>& inputs,
                        const TensorType& stated);

}  // namespace systola
