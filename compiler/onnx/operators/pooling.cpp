// Pooling, as a Window that lists the input positions of each output position.

#include <array>

#include "compiler/onnx/operators/compose.h"
#include "compiler/onnx/operators/sliding.h"

namespace systola::onnx_import {
namespace {

/// What a Sum's window is divided by.
enum class Divisor : uint8_t { One, Elements, ElementsAndPads };

int64_t window_count(const SlidingAxis& axis, bool ceil_mode) {
  const int64_t room = axis.size + axis.pad_before + axis.pad_after - axis.span() + (ceil_mode ? axis.stride - 1 : 0);
  // ONNX's shape inference divides towards zero, which leaves one partial window where the kernel almost fits.
  if (room < (ceil_mode ? 0 : 1 - axis.stride)) {
    refuse("the kernel spans {}, more than an axis of size {} with padding {}", axis.span(), axis.size,
           axis.pad_before + axis.pad_after);
  }
  const int64_t count = room / axis.stride + 1;
  const bool last_starts_in_padding = (count - 1) * axis.stride >= axis.size + axis.pad_before;
  return ceil_mode && last_starts_in_padding ? count - 1 : count;
}

std::vector<op::WindowTap> window_at(const SlidingAxis& axis, int64_t output, Divisor divisor) {
  const int64_t start = output * axis.stride - axis.pad_before;
  std::vector<op::WindowTap> taps;
  int64_t with_pads = 0;
  for (int64_t at = start; with_pads < axis.kernel && at < axis.size + axis.pad_after; at += axis.dilation) {
    ++with_pads;
    if (at >= 0 && at < axis.size) taps.push_back({at, 1});
  }
  if (divisor != Divisor::One) {
    const int64_t count = divisor == Divisor::Elements ? std::ssize(taps) : with_pads;
    for (op::WindowTap& tap : taps) tap.weight = 1 / static_cast<float>(count);
  }
  return taps;
}

std::vector<SlidingAxis> read_kernel(NodeReader& node, const Shape& input) {
  if (!node.has("kernel_shape")) refuse("it needs the attribute 'kernel_shape'");
  return read_sliding(node, input, node.sizes("kernel_shape", spatial_rank(input), 1), false);
}

op::Window read_window(NodeReader& node, const Shape& input, op::Reduction reduction, Divisor divisor) {
  GraphBuilder& builder = node.builder();
  const bool ceil_mode = node.flag("ceil_mode");
  op::Window window{reduction, {}};
  for (const SlidingAxis& axis : read_kernel(node, input)) {
    const int64_t count = window_count(axis, ceil_mode);
    op::AxisWindows along = empty_windows(builder, static_cast<int>(window.axes.size()) + 2, count, axis.kernel);
    for (int64_t i = 0; i < count; ++i) along.windows[i] = window_at(axis, i, divisor);
    window.axes.push_back(std::move(along));
  }
  return window;
}

ValueId pool(NodeReader& node, ValueId x, op::Reduction reduction, Divisor divisor) {
  return node.builder().add(read_window(node, node.builder().shape(x), reduction, divisor), {x});
}

/// For each window along one axis, the position of its first maximum.
ValueId best_positions(GraphBuilder& builder, ValueId x, const op::AxisWindows& along) {
  const int64_t count = std::ssize(along.windows);
  int64_t width = 0;
  for (const auto& taps : along.windows) width = std::max(width, std::ssize(taps));
  // A window that padding cuts short repeats its last tap.
  builder.reserve(count * width, sizeof(int64_t));
  std::vector<int64_t> taps;
  for (const auto& window : along.windows) {
    for (int64_t i = 0; i < width; ++i) taps.push_back(window[std::min(i, std::ssize(window) - 1)].index);
  }
  Shape shape = builder.shape(x);
  const AxisSplit split = split_at_axis(shape, along.axis);
  const ValueId table = integer_constant(builder, {1, count, width, 1}, std::move(taps));
  const ValueId picked = gather(builder, x, along.axis, builder.reshape(table, {count * width}));
  const ValueId best =
      builder.add(op::TopIndices{2}, {builder.reshape(picked, {split.outer, count, width, split.inner})});
  shape[along.axis] = count;
  return builder.reshape(builder.add(op::Lookup{2}, {table, best}), shape);
}

/// Where each maximum lies in the flattened input. The last axis goes first, so that of equal values the first wins.
ValueId max_indices(GraphBuilder& builder, ValueId x, const op::Window& window, bool column_major) {
  using enum op::BinaryFunction;
  const Shape shape = builder.shape(x);
  std::optional<ValueId> offsets;
  for (auto along = window.axes.rbegin(); along != window.axes.rend(); ++along) {
    const auto axis = shape.begin() + along->axis;
    const int64_t stride = element_count(column_major ? Shape(shape.begin() + 2, axis) : Shape(axis + 1, shape.end()));
    const ValueId best = best_positions(builder, x, *along);
    const ValueId own = scaled(builder, best, static_cast<double>(stride));
    offsets = offsets ? builder.binary(Add, own, builder.add(op::Lookup{along->axis}, {*offsets, best})) : own;
    x = builder.add(op::Lookup{along->axis}, {x, best});
  }
  const ValueId planes = builder.reshape(positions(builder, shape[0] * shape[1]), {shape[0], shape[1]});
  const ValueId starts = scaled(builder, planes, static_cast<double>(split_at_axis(shape, 1).inner));
  return builder.binary(Add, offsets.value(), align(builder, starts, 0, rank_of(builder, x)));
}

Operand max_pool(NodeReader& node) {
  const op::Window window = read_window(node, node.shape(0), op::Reduction::Max, Divisor::One);
  const ValueId result = node.builder().add(window, {node.input(0)});
  const bool column_major = node.flag("storage_order");
  if (node.is_wanted(1)) node.set_output(1, max_indices(node.builder(), node.input(0), window, column_major));
  return result;
}

Operand max_unpool(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Shape pooled = node.shape(0);
  if (node.shape(1) != pooled)
    refuse("the indices {} do not suit the values {}", to_string(node.shape(1)), to_string(pooled));
  const std::vector<SlidingAxis> axes = read_kernel(node, pooled);
  Shape shape = {pooled[0], pooled[1]};
  for (const SlidingAxis& axis : axes) {
    shape.push_back((axis.size - 1) * axis.stride + axis.span() - axis.pad_before - axis.pad_after);
  }
  if (node.has_input(2)) {
    const Shape given = node.constant_integers(2, "output_shape");
    // A MaxPool's indices count in its input, whose shape this restores. Others could count in either shape.
    if (given != shape && builder.producer(node.input(1)) == nullptr) {
      refuse(
          "ONNX's versions disagree on whether stored indices count in 'output_shape' {} or in {}; take them from a "
          "MaxPool, or leave that input out and pad the result",
          to_string(given), to_string(shape));
    }
    shape = given;
  }
  check_shape(shape);
  const auto flat = [&](size_t input) { return builder.reshape(node.input(input), {element_count(pooled)}); };
  // Zeros that are made at run time need not be stored.
  const auto nothing = [](int64_t /*position*/) { return -1; };
  ValueId zeros = builder.reshape(slice(builder, flat(0), 0, 0, 1), Shape(shape.size(), 1));
  for (int axis = 0; axis < std::ssize(shape); ++axis) zeros = take(builder, zeros, axis, shape[axis], nothing);
  const ValueId values = flat(0);
  return builder.reshape(builder.add(op::Scatter{0}, {builder.reshape(zeros, {element_count(shape)}), flat(1), values}),
                         shape);
}

Operand lp_pool(NodeReader& node) {
  const auto sum = [&](ValueId x) { return pool(node, x, op::Reduction::Sum, Divisor::One); };
  return norm(node.builder(), node.input(0), node.count("p", 2), sum);
}

std::vector<int> spatial_axes(NodeReader& node) {
  return axes_from(2, static_cast<int>(spatial_rank(node.shape(0))) + 2);
}

Operand global_average_pool(NodeReader& node) { return mean(node.builder(), node.input(0), spatial_axes(node)); }

Operand global_max_pool(NodeReader& node) {
  return reduce(node.builder(), op::Reduction::Max, node.input(0), spatial_axes(node));
}

Operand global_lp_pool(NodeReader& node) {
  const auto sum = [&](ValueId x) { return reduce(node.builder(), op::Reduction::Sum, x, spatial_axes(node)); };
  return norm(node.builder(), node.input(0), node.count("p", 2), sum);
}

}  // namespace

ValueId average_pool(NodeReader& node, ValueId x) {
  const ElementType element = node.builder().element(x);
  if (!is_floating(element)) refuse("its input must be floating-point, not {}", to_string(element));
  return pool(node, x, op::Reduction::Sum,
              node.flag("count_include_pad") ? Divisor::ElementsAndPads : Divisor::Elements);
}

std::span<const Operator> pooling_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"AveragePool", [](NodeReader& node) -> Operand { return average_pool(node, node.input(0)); }, Place::Array},
      {"GlobalAveragePool", global_average_pool, Place::Array},
      {"GlobalLpPool", global_lp_pool, Place::Host},
      {"GlobalMaxPool", global_max_pool, Place::Array},
      {"LpPool", lp_pool, Place::Host},
      {"MaxPool", max_pool, Place::Array, "the indices on the host"},
      {"MaxUnpool", max_unpool, Place::Host, "a larger `output_shape` needs computed indices"},
  });
  return table;
}

}  // namespace systola::onnx_import
