#include "compiler/onnx/operators/compose.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "graph/kernels/kernels.h"

#include "compiler/onnx/run_time/compose.h"
#include "graph/run_time_sizes.h"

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

ValueId positions(GraphBuilder& builder, int64_t count, int axis, int rank) {
  builder.reserve(count, sizeof(int64_t));
  std::vector<int64_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  Shape shape(rank, 1);
  shape[axis] = count;
  return integer_constant(builder, std::move(shape), std::move(values));
}

int64_t constant_count(NodeReader& node, size_t index, std::string_view role, int64_t least) {
  const double value = std::trunc(node.constant_scalar(index, role));
  if (!(value >= static_cast<double>(least) && value < kMaxTensorElements)) {
    refuse("its input '{}' is {}, but must be from {} to {}", role, value, least, kMaxTensorElements - 1);
  }
  return static_cast<int64_t>(value);
}

ValueId as_real(GraphBuilder& builder, ValueId x) {
  return is_floating(builder.element(x)) ? x : builder.cast(x, ElementType::Float32);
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

ValueId gather(GraphBuilder& builder, ValueId x, int axis, ValueId indices) {
  const Shape picks = builder.shape(indices);
  Shape result = builder.shape(x);
  const int64_t size = result[axis];
  result.insert(result.erase(result.begin() + axis), picks.begin(), picks.end());
  const Tensor* known = builder.graph().constant(indices);
  if (known != nullptr && std::ssize(known->integers) == known->size()) {
    const auto source = [&](int64_t i) { return kernel::position_of(known->integers[i], size); };
    return builder.reshape(take(builder, x, axis, known->size(), source), result);
  }
  Shape along(rank_of(builder, x), 1);
  along[axis] = element_count(picks);
  return builder.reshape(builder.add(op::Lookup{axis}, {x, builder.reshape(indices, along)}), result);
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
  if (has_run_time_size(builder.graph().shape(x))) return run_time::squeeze(builder, x, axes);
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

ValueId unsqueeze(GraphBuilder& builder, ValueId x, int axis) {
  Shape shape = builder.shape(x);
  shape.insert(shape.begin() + axis, 1);
  return builder.reshape(x, shape);
}

ValueId stack(GraphBuilder& builder, std::vector<ValueId> parts, int64_t axis) {
  for (ValueId& part : parts) part = unsqueeze(builder, part, resolve_axis(axis, rank_of(builder, part) + 1));
  const int joined = resolve_axis(axis, rank_of(builder, parts.at(0)));
  return builder.add(op::Concat{joined}, std::move(parts));
}

ValueId move_axis(GraphBuilder& builder, ValueId x, int64_t from, int64_t to) {
  const int rank = rank_of(builder, x);
  const int moved = resolve_axis(from, rank);
  std::vector<int> order = axes_from(0, rank);
  std::erase(order, moved);
  order.insert(order.begin() + resolve_axis(to, rank), moved);
  return builder.transpose(x, order);
}

op::AxisWindows empty_windows(GraphBuilder& builder, int axis, int64_t count, int64_t taps) {
  constexpr int64_t kListBytes = 40;  // a vector, and its allocation's header
  builder.reserve(count, kListBytes + taps * int64_t{sizeof(op::WindowTap)});
  return {axis, std::vector<std::vector<op::WindowTap>>(count)};
}

ValueId reduce(GraphBuilder& builder, op::Reduction reduction, ValueId x, const std::vector<int>& axes) {
  const Shape& shape = builder.graph().shape(x);
  // A Window has no extreme of nothing.
  const bool of_nothing = reduction != op::Reduction::Sum && std::ranges::count(shape, 0) > 0;
  if (has_run_time_size(shape) || of_nothing) return run_time::reduce(builder, reduction, x, axes);
  return reduce_weighted(builder, reduction, x, axes, false);
}

ValueId mean(GraphBuilder& builder, ValueId x, const std::vector<int>& axes) {
  if (has_run_time_size(builder.graph().shape(x))) return run_time::mean(builder, x, axes);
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

ValueId convert_as(NodeReader& node, std::string_view type) {
  return std::get<ValueId>(find_operator(type)->convert(node));
}

}  // namespace systola::onnx_import
