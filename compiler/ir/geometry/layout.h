#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/tensor_type.h"
#include "support/integers.h"

namespace systola {

/// Sees a row-major tensor as a table of pixels by channels. It depends only on the order of the elements, so a Reshape
/// keeps it.
struct Layout {
  int64_t pixels = 1;
  int64_t channels = 1;
  int64_t channel_stride = 1;  ///< in elements; 1 where there is only one channel

  bool operator==(const Layout&) const = default;

  int64_t element(int64_t pixel, int64_t channel) const {
    return (pixel / channel_stride * channels + channel) * channel_stride + pixel % channel_stride;
  }
  int64_t pixel_of(int64_t element) const {
    return element / (channel_stride * channels) * channel_stride + element % channel_stride;
  }
  int64_t channel_of(int64_t element) const { return element / channel_stride % channels; }
  int64_t blocks(int lanes) const { return ceil_div<int64_t>(channels, lanes); }
  int64_t vectors(int lanes) const { return pixels * blocks(lanes); }
};

/// In place of a channel axis: every element is a pixel of its own.
constexpr int kNoAxis = -1;

/// The layout whose channels lie along `axis`.
Layout layout_along(const Shape& shape, int axis);

/// The last axis whose layout this is, if there is one.
std::optional<int> axis_of(const Layout& layout, const Shape& shape);

/// Whether the channels are a range of whole axes.
bool follows_axes(const Layout& layout, const Shape& shape);

/// For each element of `result`, the element that a tensor of the shape `operand` broadcasts to it.
int64_t broadcast_element(int64_t element, const Shape& result, const Shape& operand);

/// Picks a table out of a tensor: pixel p of channel c is its element pixel_offsets[p] + channel_offsets[c].
struct Offsets {
  std::vector<int64_t> pixel_offsets;
  std::vector<int64_t> channel_offsets;
};

/// The table that `operand` gives when it is broadcast to `result`. The layout must follow the result's axes, or
/// divide them evenly, unless the operand has one element or as many as the result.
Offsets broadcast_offsets(const Layout& layout, const Shape& result, const Shape& operand);

}  // namespace systola
