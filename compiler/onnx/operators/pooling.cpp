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

ValueId pool(NodeReader& node, ValueId x, op::Reduction reduction, Divisor divisor) {
  GraphBuilder& builder = node.builder();
  const Shape shape = builder.shape(x);
  if (!node.has("kernel_shape")) refuse("it needs the attribute 'kernel_shape'");
  const Shape kernel = node.sizes("kernel_shape", spatial_rank(shape), 1);
  const bool ceil_mode = node.flag("ceil_mode");
  op::Window window{reduction, {}};
  for (const SlidingAxis& axis : read_sliding(node, shape, kernel, false)) {
    const int64_t count = window_count(axis, ceil_mode);
    op::AxisWindows along = empty_windows(builder, static_cast<int>(window.axes.size()) + 2, count, axis.kernel);
    for (int64_t i = 0; i < count; ++i) along.windows[i] = window_at(axis, i, divisor);
    window.axes.push_back(std::move(along));
  }
  return builder.add(std::move(window), {x});
}

Operand max_pool(NodeReader& node) {
  node.accept({"storage_order"});  // of the indices, which are refused
  return pool(node, node.input(0), op::Reduction::Max, Divisor::One);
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
      {"MaxPool", max_pool, Place::Array, "without the indices"},
  });
  return table;
}

}  // namespace systola::onnx_import
