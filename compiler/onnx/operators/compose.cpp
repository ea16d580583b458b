#include "compiler/onnx/operators/compose.h"

#include <cmath>

namespace systola::onnx_import {
namespace {

ValueId reduce_weighted(GraphBuilder& builder, op::Reduction reduction, ValueId x, const std::vector<int>& axes,
                        bool averages) {
  op::Window window{reduction, {}};
  for (const int axis : axes) {
    const int64_t size = builder.shape(x)[axis];
    if (size == 1) continue;
    if (size == 0 && averages) refuse("an empty axis has no mean");
    auto& taps = window.axes.emplace_back(empty_windows(builder, axis, 1, size)).windows[0];
    taps.reserve(size);
    for (int64_t i = 0; i < size; ++i) taps.push_back({i, averages ? 1 / static_cast<float>(size) : 1});
  }
  std::ranges::sort(window.axes, {}, &op::AxisWindows::axis);
  return window.axes.empty() ? x : builder.add(std::move(window), {x});
}

}  // namespace

ValueId scalar(GraphBuilder& builder, double value, ElementType element) {
  if (is_floating(element)) return builder.constant(Tensor{element, {}, {static_cast<float>(value)}, {}});
  if (value != std::trunc(value) || std::abs(value) >= 0x1p63) {
    refuse("{} arithmetic cannot use the number {}; cast to float first", to_string(element), value);
  }
  return builder.constant(Tensor{element, {}, {}, {static_cast<int64_t>(value)}});
}

ValueId integer_constant(GraphBuilder& builder, Shape shape, std::vector<int64_t> values) {
  return builder.constant(Tensor{ElementType::Int64, std::move(shape), {}, std::move(values)});
}

ValueId with_scalar(GraphBuilder& builder, BinaryFunction function, ValueId x, double value) {
  return builder.binary(function, x, scalar(builder, value, builder.element(x)));
}

ValueId scaled(GraphBuilder& builder, ValueId x, double factor) {
  return factor == 1 ? x : with_scalar(builder, BinaryFunction::Mul, x, factor);
}

ValueId take(GraphBuilder& builder, ValueId x, int axis, int64_t count, const std::function<int64_t(int64_t)>& index_of,
             float fill) {
  Shape result = builder.shape(x);
  bool moves = std::exchange(result[axis], count) != count;
  check_shape(result);
  builder.reserve(count, sizeof(int64_t));
  op::Take operation{axis, std::vector<int64_t>(count), 0};
  for (int64_t i = 0; i < count; ++i) {
    operation.indices[i] = index_of(i);
    moves |= operation.indices[i] != i;
    if (operation.indices[i] < 0) operation.fill = fill;
  }
  return moves ? builder.add(std::move(operation), {x}) : x;
}

ValueId slice(GraphBuilder& builder, ValueId x, int axis, int64_t start, int64_t count, int64_t step) {
  return take(builder, x, axis, count, [&](int64_t i) { return start + i * step; });
}

ValueId expand(GraphBuilder& builder, ValueId x, const Shape& shape) {
  check_shape(shape);
  Shape from = builder.shape(x);
  const Shape target = broadcast_shapes(from, shape);
  check_shape(target);
  from.insert(from.begin(), target.size() - from.size(), 1);
  x = builder.reshape(x, from);
  for (int axis = 0; axis < std::ssize(target); ++axis) {
    if (from[axis] != target[axis]) x = slice(builder, x, axis, 0, target[axis], 0);
  }
  return x;
}

ValueId align(GraphBuilder& builder, ValueId x, int axis, int rank) {
  Shape shape = builder.shape(x);
  if (element_count(shape) == 1 && std::ssize(shape) <= rank) return x;
  if (axis + std::ssize(shape) > rank) {
    refuse("a tensor of shape {} does not fit from axis {} of a tensor of rank {}", to_string(shape), axis, rank);
  }
  shape.resize(rank - axis, 1);
  return builder.reshape(x, shape);
}

ValueId squeeze(GraphBuilder& builder, ValueId x, const std::vector<int>& axes) {
  const Shape shape = builder.shape(x);
  Shape kept;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      kept.push_back(shape[axis]);
    } else if (shape[axis] != 1) {
      refuse("axis {} of {} cannot be dropped, since its size is not 1", axis, to_string(shape));
    }
  }
  return builder.reshape(x, kept);
}

op::AxisWindows empty_windows(GraphBuilder& builder, int axis, int64_t count, int64_t taps) {
  constexpr int64_t kListBytes = 40;  // a vector, and its allocation's header
  builder.reserve(count, kListBytes + taps * int64_t{sizeof(op::WindowTap)});
  return {axis, std::vector<std::vector<op::WindowTap>>(count)};
}

ValueId reduce(GraphBuilder& builder, op::Reduction reduction, ValueId x, const std::vector<int>& axes) {
  return reduce_weighted(builder, reduction, x, axes, false);
}

ValueId mean(GraphBuilder& builder, ValueId x, const std::vector<int>& axes) {
  if (is_floating(builder.element(x))) return reduce_weighted(builder, op::Reduction::Sum, x, axes, true);
  double count = 1;
  for (const int axis : axes) count *= static_cast<double>(builder.shape(x)[axis]);
  return with_scalar(builder, BinaryFunction::Div, reduce(builder, op::Reduction::Sum, x, axes), count);
}

ValueId norm(GraphBuilder& builder, ValueId x, int64_t p, const std::function<ValueId(ValueId)>& sum) {
  if (p % 2 != 0) x = builder.unary(UnaryFunction::Abs, x);
  if (p == 1) return sum(x);
  const auto power = static_cast<double>(p);
  return with_scalar(builder, BinaryFunction::Pow, sum(with_scalar(builder, BinaryFunction::Pow, x, power)), 1 / power);
}

std::vector<int> axes_from(int first, int rank) {
  std::vector<int> axes;
  for (int axis = first; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

}  // namespace systola::onnx_import
