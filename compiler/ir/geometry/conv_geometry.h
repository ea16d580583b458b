#pragma once

#include "compiler/ir/geometry/runs.h"
#include "compiler/ir/structure.h"
#include "graph/graph.h"

namespace systola {

std::vector<ConvAxis> conv_axes(const Graph& graph, const Node& node);

/// A convolution without its weights.
struct ConvShapes {
  Shape input;
  Shape output;
  std::vector<ConvAxis> axes;
  int64_t groups = 1;

  bool is_transposed() const { return axes.front().transposed; }
};

ConvShapes conv_shapes(const Graph& graph, const Node& node);

/// The operation, of one group, that has these axes and stands for `macs` of the model's multiply-accumulates.
op::Conv conv_along(const std::vector<ConvAxis>& axes, int64_t macs);

/// count_macs for a Conv node.
int64_t count_conv_macs(const Graph& graph, const Node& node);

/// The pairs of pixels that each position of a kernel joins, in the order of the weights.
std::vector<Pairs> conv_positions(const std::vector<ConvAxis>& axes);

}  // namespace systola
