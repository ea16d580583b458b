#include <algorithm>

#include "compiler/ir/geometry/conv_geometry.h"
#include "compiler/ir/geometry/packing.h"
#include "compiler/lower/lower_operation.h"

namespace systola {
namespace {

/// `weights` are in ONNX's layout.
void convolve(NetworkBuilder& builder, DraftLayer& layer, View& input, std::vector<ConvAxis> axes,
              std::span<const float> weights, int64_t groups) {
  // The batch is one more axis of pixels.
  axes.insert(axes.begin(), {.in_size = input.shape[0], .out_size = input.shape[0]});
  Kernel kernel{conv_positions(axes), groups, input.shape[1] / groups, layer.shape[1] / groups, weights};
  const int64_t positions = std::ssize(kernel.positions);
  const bool transposed = std::ranges::any_of(axes, &ConvAxis::transposed);
  kernel.group_stride = kernel.group_inputs * kernel.group_outputs * positions;
  kernel.input_stride = transposed ? kernel.group_outputs * positions : positions;
  kernel.output_stride = transposed ? positions : kernel.group_inputs * positions;
  kernel.axes = std::move(axes);
  builder.contract(layer, kernel, input, layout_along(input.shape, 1));
}

/// Packing is a depthwise convolution in which each output channel picks one tap.
View pack_on_array(NetworkBuilder& builder, View& input, const std::vector<AxisPacking>& packing) {
  const Shape shape = packed_shape(input.shape, packing);
  const int64_t taps = shape[1] / input.shape[1];
  std::vector<float> weights(shape[1] * taps);
  for (int64_t channel = 0; channel < shape[1]; ++channel) weights[channel * taps + channel % taps] = 1;
  DraftLayer layer = builder.start_layer(shape, layout_along(shape, 1));
  layer.outline.operators = "Pack";
  convolve(builder, layer, input, axes_of(packing, &AxisPacking::gather), weights, input.shape[1]);
  return builder.finish_layer(std::move(layer));
}

Shape batch_axes(const Shape& matrices) { return {matrices.begin(), matrices.end() - 2}; }

/// One position for each matrix of weights, with the `vectors` pixels of every input matrix that meets it.
std::vector<Pairs> matmul_positions(const Shape& result, const Shape& input, const Shape& weights, int vectors) {
  std::vector<Pairs> positions(element_count(weights));
  for (int matrix = 0; matrix < element_count(result); ++matrix) {
    const auto input_matrix = static_cast<int>(broadcast_element(matrix, result, input));
    Pairs& pairs = positions[broadcast_element(matrix, result, weights)];
    for (int i = 0; i < vectors; ++i) pairs.push_back({matrix * vectors + i, input_matrix * vectors + i});
  }
  return positions;
}

}  // namespace

View lower_operation(NetworkBuilder& builder, const Node& node, const op::Conv& conv) {
  const Graph& graph = builder.graph();
  const Shape& out = graph.shape(node.result);
  DraftLayer layer = builder.start_layer(out, layout_along(out, 1));
  layer.outline.macs = count_conv_macs(graph, node);

  View& input = builder.view(node.inputs[0], 1);
  const Tensor& weights = *graph.constant(node.inputs[1]);
  const int64_t vectors = layout_along(input.shape, 1).vectors(builder.lanes());
  if (const auto packing = choose_packing(conv_shapes(graph, node), builder.target(), Packer::Array, vectors)) {
    View packed = pack_on_array(builder, input, *packing);
    convolve(builder, layer, packed, axes_of(*packing, &AxisPacking::packed), pack_weights(weights, *packing).floats,
             1);
  } else if (builder.target().has(Capability::WindowEngine) && 1 < conv.groups && conv.groups == input.shape[1] &&
             conv.groups < out[1]) {
    // The window engine keeps to its lanes, so each input channel is repeated for the outputs that weigh it.
    op::Take repeat{1};
    for (int64_t channel = 0; channel < out[1]; ++channel) repeat.indices.push_back(channel / (out[1] / conv.groups));
    Shape shape = input.shape;
    shape[1] = out[1];
    View repeated = take_view(input, repeat, {}, shape);
    convolve(builder, layer, repeated, conv_axes(graph, node), weights.floats, out[1]);
  } else {
    convolve(builder, layer, input, conv_axes(graph, node), weights.floats, conv.groups);
  }
  if (node.inputs.size() > 2) std::ranges::copy(graph.constant(node.inputs[2])->floats, layer.contraction.bias.begin());
  return builder.finish_layer(std::move(layer));
}

View lower_operation(NetworkBuilder& builder, const Node& node, const op::MatMul& /*matmul*/) {
  const Graph& graph = builder.graph();
  if (graph.constant(node.inputs[0]) == nullptr && graph.constant(node.inputs[1]) == nullptr) {
    return lower_activation_product(builder, node);
  }
  // With the weights on the left, the input's rows are its channels and its columns its pixels.
  const bool weights_on_right = graph.constant(node.inputs[1]) != nullptr;
  const ValueId input = node.inputs[weights_on_right ? 0 : 1];
  const Tensor& weights = *graph.constant(node.inputs[weights_on_right ? 1 : 0]);
  const auto channel_axis = [&](const Shape& shape) {
    return static_cast<int>(shape.size()) - (weights_on_right ? 1 : 2);
  };
  const Shape& in = graph.shape(input);
  const Shape& out = graph.shape(node.result);
  const int64_t inputs = in[channel_axis(in)];
  const int64_t outputs = out[channel_axis(out)];
  DraftLayer layer = builder.start_layer(out, layout_along(out, channel_axis(out)));
  layer.outline.macs = element_count(out) * inputs;

  const auto vectors = static_cast<int>(out[out.size() - (weights_on_right ? 2 : 1)]);
  const Kernel kernel{
      .positions = matmul_positions(batch_axes(out), batch_axes(in), batch_axes(weights.shape), vectors),
      .group_inputs = inputs,
      .group_outputs = outputs,
      .weights = weights.floats,
      .input_stride = weights_on_right ? outputs : 1,
      .output_stride = weights_on_right ? 1 : inputs,
      .position_stride = inputs * outputs};
  builder.contract(layer, kernel, builder.view(input, channel_axis(in)), layout_along(in, channel_axis(in)));
  return builder.finish_layer(std::move(layer));
}

}  // namespace systola
