#pragma once

#include "compiler/ir/geometry/runs.h"
#include "graph/graph.h"

namespace systola {

/// A convolution along one spatial axis.
struct ConvAxis {
  bool transposed = false;
  int64_t in_size = 1;
  int64_t out_size = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;

  /// The positions that one tap of the kernel joins, without those in the padding.
  Pairs pairs(int64_t tap) const;
};

std::vector<ConvAxis> conv_axes(const Graph& graph, const Node& node);

/// count_macs for a Conv node.
int64_t count_conv_macs(const Graph& graph, const Node& node);

}  // namespace systola
