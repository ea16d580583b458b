#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/geometry/view.h"
#include "graph/graph.h"

namespace systola {

/// For each value, the axis along which its first reader that cares wants the channels. With `reduces_lanes`, the
/// reduction of a whole axis does not care.
std::vector<std::optional<int>> wanted_channel_axes(const Graph& graph, bool reduces_lanes = false);

/// For each value that follows a product, the axis along which that left the channels. Nothing once a Reshape has split
/// them or merged them with pixels.
std::vector<std::optional<int>> produced_channel_axes(const Graph& graph);

/// Ports keep to Tensil's layouts, with the channels second or last, and last in a matrix.
int input_channel_axis(const Shape& shape, std::optional<int> wanted);
int output_channel_axis(const View& view);

}  // namespace systola
