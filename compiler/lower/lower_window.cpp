#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/lower/lower_operation.h"
#include "compiler/lower/window_stages.h"

namespace systola {
namespace {

/// Pairs that share a weight and reach each output at most once.
struct Slot {
  float weight = 1;
  Pairs pairs;
};

/// Sorts an axis's taps by their place in the window and their weight. A maximum needs every slot to reach every
/// output, so there a short window repeats its nearest tap.
std::vector<Slot> axis_slots(const op::AxisWindows& axis, op::Reduction reduction) {
  const bool sums = reduction == op::Reduction::Sum;
  const auto longest = static_cast<int64_t>(longest_window(axis));
  std::map<std::pair<int64_t, float>, Pairs> sorted;
  for (int out = 0; out < std::ssize(axis.windows); ++out) {
    const std::vector<op::WindowTap>& window = axis.windows[out];
    // A short window near the start has lost its first taps to the padding; knowing that keeps the runs whole.
    const int64_t missing = out < std::ssize(axis.windows) / 2 ? longest - std::ssize(window) : 0;
    for (int64_t place = 0; place < longest; ++place) {
      const int64_t index = place - missing;
      if (sums && (index < 0 || index >= std::ssize(window))) continue;
      const op::WindowTap& tap = window[std::clamp<int64_t>(index, 0, std::ssize(window) - 1)];
      sorted[{place, sums ? tap.weight : 1}].push_back({out, static_cast<int>(tap.index)});
    }
  }
  std::vector<Slot> slots;
  slots.reserve(sorted.size());
  for (auto& [key, pairs] : sorted) slots.push_back({key.second, std::move(pairs)});
  return slots;
}

/// Every combination of the axes' slots, as pairs of pixels. The sizes have 1 for the channel axis.
std::vector<Slot> pixel_slots(const op::Window& stage, const Shape& out_sizes, const Shape& in_sizes) {
  std::vector<std::vector<Slot>> axes;
  int64_t count = 1;
  for (const op::AxisWindows& axis : stage.axes) {
    axes.push_back(axis_slots(axis, stage.reduction));
    count *= std::ssize(axes.back());
  }
  std::vector<Pairs> along;
  for (const int64_t size : out_sizes) along.push_back(identity_pairs(size));
  std::vector<Slot> slots(count);
  for (int64_t combination = 0; combination < count; ++combination) {
    int64_t rest = combination;
    for (size_t i = axes.size(); i-- > 0; rest /= std::ssize(axes[i])) {
      const Slot& slot = axes[i][rest % std::ssize(axes[i])];
      slots[combination].weight *= slot.weight;
      along[stage.axes[i].axis] = slot.pairs;
    }
    slots[combination].pairs = pairs_across_axes(along, out_sizes, in_sizes);
  }
  return slots;
}

/// As in Structure.
std::vector<ConvAxis> sliding_axes(const op::Window& stage, const Shape& in, int channel_axis) {
  std::vector<ConvAxis> axes;
  for (const int64_t size : in) axes.push_back({.in_size = size, .out_size = size});
  for (const op::AxisWindows& axis : stage.axes) {
    const std::optional<ConvAxis> sliding = sliding_window(axis, in[axis.axis]);
    if (!sliding) return {};
    axes[axis.axis] = *sliding;
  }
  if (channel_axis != kNoAxis) axes.erase(axes.begin() + channel_axis);
  return axes;
}

/// Slots of one weight share a tap, and so load their tile once.
void sum_slots(NetworkBuilder& builder, DraftLayer& layer, const std::vector<Slot>& slots, std::vector<ConvAxis> axes,
               View& input, const Layout& input_layout) {
  std::map<float, Pairs> by_weight;
  for (const Slot& slot : slots) llvm::append_range(by_weight[slot.weight], slot.pairs);
  std::vector<float> weights;
  std::vector<Pairs> positions;
  for (auto& [weight, pairs] : by_weight) {
    weights.push_back(weight);
    positions.push_back(std::move(pairs));
  }
  Kernel kernel = diagonal_kernel(StructureKind::SumPool, input_layout.channels, std::move(positions), weights);
  kernel.axes = std::move(axes);
  builder.contract(layer, kernel, input, input_layout);
}

View lower_stage(NetworkBuilder& builder, const op::Window& stage, View input, int channel_axis) {
  Shape shape = input.shape;
  for (const op::AxisWindows& axis : stage.axes) shape[axis.axis] = std::ssize(axis.windows);
  const auto pixel_sizes = [&](Shape sizes) {
    if (channel_axis != kNoAxis) sizes[channel_axis] = 1;
    return sizes;
  };
  DraftLayer layer = builder.start_layer(shape, layout_along(shape, channel_axis));
  const Layout input_layout = layout_along(input.shape, channel_axis);
  const std::vector<Slot> slots = pixel_slots(stage, pixel_sizes(shape), pixel_sizes(input.shape));
  std::vector<ConvAxis> axes = sliding_axes(stage, input.shape, channel_axis);
  if (stage.reduction == op::Reduction::Sum) {
    sum_slots(builder, layer, slots, std::move(axes), input, input_layout);
  } else {
    const bool is_max = stage.reduction == op::Reduction::Max;
    const auto combiner = is_max ? step::Combiner::Max : step::Combiner::Min;
    const TableOperand operand = builder.aligned_operand(input, input.shape, input_layout);
    for (const Slot& slot : slots) {
      builder.combine(layer, layer.steps.empty() ? step::Combiner::Assign : combiner, operand, slot.pairs);
    }
    layer.outline.structures = {{.kind = is_max ? StructureKind::MaxPool : StructureKind::MinPool,
                                 .groups = input_layout.channels,
                                 .axes = std::move(axes),
                                 .reads_in_order = operand.is_in_order}};
    for (Tap& tap : layer.outline.taps) tap.structure = 0;
  }
  return builder.finish_layer(std::move(layer));
}

}  // namespace

View lower_window(NetworkBuilder& builder, const op::Window& window, View view, int channel_axis) {
  for (const op::Window& stage : plan_window_stages(window, view.shape, builder.target())) {
    view = lower_stage(builder, stage, view, channel_axis);
  }
  return view;
}

View lower_operation(NetworkBuilder& builder, const Node& node, const op::Window& window) {
  if (builder.target().has(Capability::ComputedWeights)) {
    if (std::optional<View> reduced = reduce_across_lanes(builder, node, window)) return *reduced;
  }
  const View& view = builder.view(node.inputs[0]);
  std::vector<int> reduced;
  reduced.reserve(window.axes.size());
  for (const op::AxisWindows& axis : window.axes) reduced.push_back(axis.axis);
  return lower_window(builder, window, view, builder.natural_axis(view, reduced));
}

}  // namespace systola
