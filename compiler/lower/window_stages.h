#pragma once

#include <optional>
#include <vector>

#include "arch/target.h"
#include "compiler/ir/structure.h"
#include "graph/operations.h"

namespace systola {

/// Splits a reduction over a tensor of `shape` into ones that are applied in turn, each small enough to be one layer.
/// Axes go separately where that takes fewer cycles, and a long window becomes partial results that the next stage
/// reduces. A partial average is an average too, so it neither saturates nor sinks into the rounding of its products.
std::vector<op::Window> plan_window_stages(const op::Window& window, Shape shape, const Target& target);

size_t longest_window(const op::AxisWindows& axis);

/// The one window that gives all of these by sliding over an axis of `in_size`, if there is one.
std::optional<ConvAxis> sliding_window(const op::AxisWindows& axis, int64_t in_size);

}  // namespace systola
