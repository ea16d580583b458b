// Reductions along the axis that lies in the lanes. The array sums lanes, and the window engine finds the largest.

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "compiler/ir/geometry/reductions.h"
#include "compiler/ir/layer_taps.h"
#include "compiler/lower/lower_operation.h"

namespace systola {
namespace {

using step::Combiner;

/// A layer with the pixels of a plain view, and with `channels` in place of its own.
DraftLayer start_beside(const NetworkBuilder& builder, const View& view, int64_t channels) {
  const Layout& in = view.layout;
  const Shape shape{in.pixels / in.channel_stride, channels, in.channel_stride};
  return builder.start_sums(shape, layout_along(shape, 1));
}

/// Gives a layer a tap that reads a buffer of as many pixels.
int add_whole_tap(DraftLayer& layer, BufferId buffer) {
  layer.outline.taps.push_back({buffer, {{.count = layer.outline.pixels}}});
  return static_cast<int>(layer.outline.taps.size()) - 1;
}

/// The largest channel of each pixel of a plain view, in each of `copies` lanes.
View largest_lane(NetworkBuilder& builder, const View& view, int64_t copies) {
  DraftLayer layer = start_beside(builder, view, copies);
  layer.takes_lane_maximum = true;
  const int tap = add_whole_tap(layer, view.buffer);
  for (int block = 0; block < view.layout.blocks(builder.lanes()); ++block) {
    layer.contraction.products[0].push_back({{tap, block}});
  }
  return builder.finish_layer(std::move(layer));
}

/// A layer whose channels weigh those of a plain view. `weights` has a row of `outputs` for each of the latter.
DraftLayer weigh_lanes(NetworkBuilder& builder, const View& view, int64_t outputs, std::span<const float> weights) {
  DraftLayer layer = start_beside(builder, view, outputs);
  layer.contraction = {};
  const Kernel kernel{.positions = {identity_pairs(view.layout.pixels)},
                      .group_inputs = view.layout.channels,
                      .group_outputs = outputs,
                      .weights = weights,
                      .input_stride = outputs,
                      .output_stride = 1};
  build_contraction(layer, kernel, make_operand(view, view.shape, view.layout), builder.lanes());
  return layer;
}

/// Combines every block with the one block of `row_values`.
void combine_rows(NetworkBuilder& builder, DraftLayer& layer, Combiner combiner, const View& row_values,
                  float scale = 1) {
  step::Combine combine{combiner,
                        std::vector(layer.outline.blocks, Source{add_whole_tap(layer, row_values.buffer), 0})};
  if (scale != 1) combine.scale = builder.lane_values(layer, {}, scale);
  layer.steps.emplace_back(std::move(combine));
}

DraftLayer start_from(NetworkBuilder& builder, const View& view) {
  DraftLayer layer = builder.start_layer(view.shape, view.layout);
  assign_from(layer, view.buffer);
  return layer;
}

/// For each channel of the pieces, the channel that it is summed into.
std::vector<int64_t> summed_channels(const std::vector<AxisPiece>& pieces, const std::vector<bool>& is_reduced) {
  std::vector<int64_t> outputs{0};
  for (const AxisPiece& piece : pieces) {
    if (!piece.holds_channels) continue;
    for (const int64_t outer : std::exchange(outputs, {})) {
      for (int64_t i = 0; i < piece.size; ++i)
        outputs.push_back(is_reduced[piece.axis] ? outer : outer * piece.size + i);
    }
  }
  return outputs;
}

/// Reduces those of the pieces that are pixels, of a plain view. A sum becomes a mean, and `weight` makes up for that.
View reduce_pixels(NetworkBuilder& builder, const View& view, const std::vector<AxisPiece>& pieces,
                   const std::vector<bool>& is_reduced, op::Reduction reduction, float& weight) {
  Shape shape;
  int channel_axis = kNoAxis;
  op::Window window{reduction};
  for (const AxisPiece& piece : pieces) {
    const auto axis = static_cast<int>(shape.size());
    if (piece.holds_channels && channel_axis != kNoAxis) continue;
    if (piece.holds_channels) channel_axis = axis;
    shape.push_back(piece.holds_channels ? view.layout.channels : piece.size);
    if (piece.holds_channels || !is_reduced[piece.axis]) continue;
    std::vector<op::WindowTap>& taps = window.axes.emplace_back(op::AxisWindows{axis}).windows.emplace_back();
    for (int64_t i = 0; i < piece.size; ++i) taps.push_back({i, 1 / static_cast<float>(piece.size)});
    weight *= static_cast<float>(piece.size);
  }
  return lower_window(builder, window, reshape_view(view, shape), channel_axis);
}

}  // namespace

std::optional<View> reduce_across_lanes(NetworkBuilder& builder, const Node& node, const op::Window& window) {
  View view = builder.view(node.inputs[0]);
  std::optional<float> weight = total_weight(window, view.shape);
  if (!weight || window.reduction == op::Reduction::Min) return std::nullopt;
  std::vector<bool> is_reduced(view.shape.size());
  for (const op::AxisWindows& axis : window.axes) is_reduced[axis.axis] = true;
  const bool lies_well = view.is_plain() && split_at_channels(view.layout, view.shape);
  const Layout layout = lies_well ? view.layout : layout_along(view.shape, builder.natural_axis(view));
  const std::vector<AxisPiece> pieces = split_at_channels(layout, view.shape).value_or(std::vector<AxisPiece>());
  const std::vector<int64_t> outputs = summed_channels(pieces, is_reduced);
  const int64_t count = outputs.back() + 1;
  if (count == std::ssize(outputs) || (window.reduction == op::Reduction::Max && count > 1)) return std::nullopt;

  // The other readers of a statistic's input, such as the subtraction of its mean, share the copy.
  view = builder.view(node.inputs[0]) = builder.plain_view(view, layout);
  view = reduce_pixels(builder, view, pieces, is_reduced, window.reduction, *weight);
  const Shape& shape = builder.graph().shape(node.result);
  if (window.reduction == op::Reduction::Max) return reshape_view(largest_lane(builder, view, 1), shape);
  std::vector<float> weights(outputs.size() * count);
  for (int64_t channel = 0; channel < std::ssize(outputs); ++channel)
    weights[channel * count + outputs[channel]] = *weight;
  return reshape_view(builder.finish_layer(weigh_lanes(builder, view, count, weights)), shape);
}

View lower_operation(NetworkBuilder& builder, const Node& node, const op::Softmax& softmax) {
  const View& input = builder.view(node.inputs[0]);
  const View x = builder.plain_view(input, layout_along(input.shape, softmax.axis));
  const int64_t lanes = builder.lanes();
  const View largest = largest_lane(builder, x, std::min(lanes, x.layout.channels));
  const auto start_shifted = [&] {
    DraftLayer layer = start_from(builder, x);
    combine_rows(builder, layer, Combiner::Add, largest, -1);
    return layer;
  };
  DraftLayer raising = start_shifted();
  raising.steps.emplace_back(step::Curve{{op::UnaryFunction::Exp}});
  const View exponentials = builder.finish_layer(std::move(raising));

  // Every lane gets the sum, so that it can serve a product with any number of columns.
  DraftLayer summing = weigh_lanes(builder, exponentials, lanes, std::vector<float>(x.layout.channels * lanes, 1));
  summing.steps.emplace_back(
      step::Curve{{softmax.logarithmic ? op::UnaryFunction::Log : op::UnaryFunction::Reciprocal}});
  const View factors = builder.finish_layer(std::move(summing));

  DraftLayer last = softmax.logarithmic ? start_shifted() : start_from(builder, exponentials);
  if (softmax.logarithmic) {
    combine_rows(builder, last, Combiner::Add, factors, -1);
    return builder.finish_layer(std::move(last));
  }
  combine_rows(builder, last, Combiner::Multiply, factors);
  View result = builder.finish_layer(std::move(last));
  builder.note_softmax(result.buffer, {exponentials.buffer, factors.buffer});
  return result;
}

}  // namespace systola
