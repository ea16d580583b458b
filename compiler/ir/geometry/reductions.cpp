#include "compiler/ir/geometry/reductions.h"

#include <algorithm>

namespace systola {

std::optional<float> total_weight(const op::Window& window, const Shape& shape) {
  float weight = 1;
  for (const op::AxisWindows& axis : window.axes) {
    if (axis.windows.size() != 1 || axis.windows[0].empty()) return std::nullopt;
    const std::vector<op::WindowTap>& taps = axis.windows[0];
    if (std::ssize(taps) != shape[axis.axis]) return std::nullopt;
    for (int64_t index = 0; index < std::ssize(taps); ++index) {
      if (taps[index] != op::WindowTap{index, taps[0].weight}) return std::nullopt;
    }
    if (window.reduction == op::Reduction::Sum) weight *= taps[0].weight;
  }
  return weight;
}

std::optional<std::vector<AxisPiece>> split_at_channels(const Layout& layout, const Shape& shape) {
  const int64_t begin = layout.channel_stride;
  const int64_t end = begin * layout.channels;
  std::vector<AxisPiece> pieces;
  int64_t inner = 1;
  for (auto axis = static_cast<int>(shape.size()); axis-- > 0;) {
    const int64_t outer = inner * shape[axis];
    for (const int64_t cut : {begin, end, outer}) {
      if (cut <= inner || cut > outer) continue;
      if (cut % inner != 0) return std::nullopt;
      pieces.push_back({axis, cut / inner, inner >= begin && cut <= end});
      inner = cut;
    }
  }
  std::ranges::reverse(pieces);
  return pieces;
}

}  // namespace systola
