#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/geometry/layout.h"
#include "graph/operations.h"

namespace systola {

/// If a window reduces each of its axes to one position, and weighs all elements of `shape` alike, that weight.
std::optional<float> total_weight(const op::Window& window, const Shape& shape);

/// A stretch of an axis of a tensor.
struct AxisPiece {
  int axis = 0;
  int64_t size = 1;
  bool holds_channels = false;
};

/// The axes of a shape, split where the layout's channels begin and end, and without those of size 1. Nothing if the
/// sizes do not divide there.
std::optional<std::vector<AxisPiece>> split_at_channels(const Layout& layout, const Shape& shape);

}  // namespace systola
