#include "compiler/ir/geometry/layout.h"

#include "graph/shapes.h"

namespace systola {
namespace {

/// Whether some trailing axes hold exactly `count` elements.
bool ends_with_count(const Shape& shape, int64_t count) {
  int64_t product = 1;
  for (size_t axis = shape.size(); axis > 0 && product < count; --axis) product *= shape[axis - 1];
  return product == count;
}

}  // namespace

Layout layout_along(const Shape& shape, int axis) {
  if (axis == kNoAxis || shape.empty() || shape[axis] == 1) return {element_count(shape), 1, 1};
  const AxisSplit split = split_at_axis(shape, axis);
  return {split.outer * split.inner, split.size, split.inner};
}

std::optional<int> axis_of(const Layout& layout, const Shape& shape) {
  for (auto axis = static_cast<int>(shape.size()); axis-- > 0;) {
    if (layout_along(shape, axis) == layout) return axis;
  }
  return std::nullopt;
}

bool follows_axes(const Layout& layout, const Shape& shape) {
  return ends_with_count(shape, layout.channel_stride) &&
         ends_with_count(shape, layout.channel_stride * layout.channels);
}

int64_t broadcast_element(int64_t element, const Shape& result, const Shape& operand) {
  int64_t index = 0;
  int64_t stride = 1;
  for (size_t back = 1; back <= operand.size(); ++back) {
    const int64_t size = result[result.size() - back];
    if (operand[operand.size() - back] != 1) {
      index += element % size * stride;
      stride *= size;
    }
    element /= size;
  }
  return index;
}

Offsets broadcast_offsets(const Layout& layout, const Shape& result, const Shape& operand) {
  const bool same = element_count(operand) == element_count(result);
  const auto offset = [&](int64_t element) { return same ? element : broadcast_element(element, result, operand); };
  Offsets offsets{std::vector<int64_t>(layout.pixels), std::vector<int64_t>(layout.channels)};
  for (int64_t p = 0; p < layout.pixels; ++p) offsets.pixel_offsets[p] = offset(layout.element(p, 0));
  for (int64_t c = 0; c < layout.channels; ++c) offsets.channel_offsets[c] = offset(layout.element(0, c));
  return offsets;
}

}  // namespace systola
