#include "compiler/ir/geometry/conv_geometry.h"

#include "graph/macs.h"

namespace systola {

Pairs ConvAxis::pairs(int64_t tap) const {
  // A transposed convolution strides over its output as an ordinary one does over its input.
  const int64_t steps = transposed ? in_size : out_size;
  const int64_t span = transposed ? out_size : in_size;
  Pairs pairs;
  for (int step = 0; step < steps; ++step) {
    const int64_t reached = step * stride - pad + tap * dilation;
    if (reached < 0 || reached >= span) continue;
    pairs.push_back(transposed ? Pair{static_cast<int>(reached), step} : Pair{step, static_cast<int>(reached)});
  }
  return pairs;
}

std::vector<ConvAxis> conv_axes(const Graph& graph, const Node& node) {
  const auto& conv = std::get<op::Conv>(node.operation);
  const Shape& in = graph.shape(node.inputs[0]);
  std::vector<ConvAxis> axes;
  for (size_t i = 0; i + 2 < in.size(); ++i) {
    axes.push_back({conv.transposed, in[i + 2], graph.shape(node.result)[i + 2], graph.shape(node.inputs[1])[i + 2],
                    conv.strides[i], conv.dilations[i], conv.pads_before[i]});
  }
  return axes;
}

ConvShapes conv_shapes(const Graph& graph, const Node& node) {
  return {graph.shape(node.inputs[0]), graph.shape(node.result), conv_axes(graph, node),
          std::get<op::Conv>(node.operation).groups};
}

op::Conv conv_along(const std::vector<ConvAxis>& axes, int64_t macs) {
  op::Conv conv{.transposed = axes.front().transposed, .original_macs = macs > 0 ? macs : kNoMacs};
  for (const ConvAxis& axis : axes) {
    conv.strides.push_back(axis.stride);
    conv.dilations.push_back(axis.dilation);
    conv.pads_before.push_back(axis.pad);
  }
  return conv;
}

int64_t count_conv_macs(const Graph& graph, const Node& node) {
  return count_macs(std::get<op::Conv>(node.operation), graph.shape(node.inputs[0]), graph.shape(node.inputs[1]),
                    graph.shape(node.result));
}

std::vector<Pairs> conv_positions(const std::vector<ConvAxis>& axes) {
  Shape out_sizes;
  Shape in_sizes;
  int64_t count = 1;
  for (const ConvAxis& axis : axes) {
    out_sizes.push_back(axis.out_size);
    in_sizes.push_back(axis.in_size);
    count *= axis.kernel;
  }
  std::vector<Pairs> positions;
  std::vector<Pairs> along(axes.size());
  for (int64_t position = 0; position < count; ++position) {
    int64_t rest = position;
    for (size_t i = axes.size(); i-- > 0; rest /= axes[i].kernel) along[i] = axes[i].pairs(rest % axes[i].kernel);
    positions.push_back(pairs_across_axes(along, out_sizes, in_sizes));
  }
  return positions;
}

}  // namespace systola
