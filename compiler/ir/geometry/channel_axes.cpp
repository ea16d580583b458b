#include "compiler/ir/geometry/channel_axes.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "compiler/ir/geometry/reductions.h"

namespace systola {
namespace {

using Axis = std::optional<int>;

int rank_of(const Shape& shape) { return static_cast<int>(shape.size()); }

/// Where an axis of one side of a node lies on the other, for any node but a Transpose or a product.
Axis matching_axis(const Node& node, int axis, const Shape& from, const Shape& to) {
  if (std::holds_alternative<op::Reshape>(node.operation)) return axis_of(layout_along(from, axis), to);
  // Broadcasting lines up the last axes.
  const int shifted = axis + rank_of(to) - rank_of(from);
  return shifted >= 0 ? Axis(shifted) : std::nullopt;
}

/// The channel axis of a product's computed input, or of its result.
Axis product_axis(const Graph& graph, const Node& node, const Shape& shape) {
  if (std::holds_alternative<op::Conv>(node.operation)) return 1;
  if (!std::holds_alternative<op::MatMul>(node.operation)) return std::nullopt;
  return rank_of(shape) - (graph.constant(node.inputs[0]) != nullptr ? 2 : 1);
}

/// Lanes cannot be reduced, so a window wants an axis that it leaves alone.
Axis unreduced_axis(const op::Window& window, const Shape& shape, Axis later) {
  for (const int axis : {later.value_or(1), 1, rank_of(shape) - 1}) {
    const bool reduced = std::ranges::count(window.axes, axis, &op::AxisWindows::axis) > 0;
    if (axis >= 0 && axis < rank_of(shape) && !reduced) return axis;
  }
  return std::nullopt;
}

Axis wanted_by(const Graph& graph, const Node& node, ValueId id, Axis later, bool reduces_lanes) {
  const Shape& input = graph.shape(id);
  // Both sides of a product of matrices want the axis that it sums over.
  if (std::holds_alternative<op::MatMul>(node.operation)) return rank_of(input) - (id == node.inputs[0] ? 1 : 2);
  if (const Axis axis = product_axis(graph, node, input)) return axis;
  if (const auto* softmax = std::get_if<op::Softmax>(&node.operation)) return softmax->axis;
  if (const auto* window = std::get_if<op::Window>(&node.operation)) {
    if (!reduces_lanes || window->reduction == op::Reduction::Min || !total_weight(*window, input)) {
      return unreduced_axis(*window, input, later);
    }
    if (!later || std::ranges::count(window->axes, *later, &op::AxisWindows::axis) > 0) return std::nullopt;
  }
  if (!later) return std::nullopt;
  if (const auto* transpose = std::get_if<op::Transpose>(&node.operation)) return transpose->permutation[*later];
  return matching_axis(node, *later, graph.shape(node.result), input);
}

}  // namespace

std::vector<Axis> wanted_channel_axes(const Graph& graph, bool reduces_lanes) {
  std::vector<Axis> axes(graph.values.size());
  for (const Node& node : llvm::reverse(graph.nodes)) {
    for (const ValueId input : node.inputs) {
      if (const Axis axis = wanted_by(graph, node, input, axes[node.result], reduces_lanes)) axes[input] = axis;
    }
  }
  return axes;
}

std::vector<Axis> produced_channel_axes(const Graph& graph) {
  std::vector<Axis> axes(graph.values.size());
  for (const Node& node : graph.nodes) {
    Axis& axis = axes[node.result];
    axis = product_axis(graph, node, graph.shape(node.result));
    for (const ValueId input : node.inputs) {
      const Axis earlier = axes[input];
      if (axis || !earlier) continue;
      if (const auto* transpose = std::get_if<op::Transpose>(&node.operation)) {
        axis = static_cast<int>(std::ranges::find(transpose->permutation, *earlier) - transpose->permutation.begin());
      } else {
        axis = matching_axis(node, *earlier, graph.shape(input), graph.shape(node.result));
      }
    }
  }
  return axes;
}

int input_channel_axis(const Shape& shape, Axis wanted) {
  const int last = std::max(0, rank_of(shape) - 1);
  if (shape.size() <= 2) return last;
  const int usual = shape.size() == 3 ? last : 1;
  if (!wanted) return usual;
  for (const int axis : {usual, 1, last}) {
    if (layout_along(shape, axis) == layout_along(shape, *wanted)) return axis;
  }
  return *wanted;
}

int output_channel_axis(const View& view) {
  const Shape& shape = view.shape;
  if (shape.size() <= 2) return input_channel_axis(shape, std::nullopt);
  if (const Axis axis = view.is_plain() ? axis_of(view.layout, shape) : std::nullopt) {
    return input_channel_axis(shape, axis);
  }
  // One channel is a likelier reading than lanes that only mostly follow the other axis.
  const auto score = [&](int axis) { return shape[axis] == 1 ? 0.9 : lane_affinity(view, axis); };
  const int last = rank_of(shape) - 1;
  if (score(1) == score(last)) return input_channel_axis(shape, std::nullopt);
  return score(1) > score(last) ? 1 : last;
}

}  // namespace systola
