#include "compiler/ir/geometry/view.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <random>

#include "graph/shapes.h"

namespace systola {
namespace {

using Places = std::vector<Place>;

std::shared_ptr<const Places> list_places(const View& view) {
  if (view.places) return view.places;
  const auto inner = static_cast<int>(view.layout.channel_stride);
  auto places = std::make_shared<Places>();
  places->reserve(element_count(view.shape));
  for (int first = 0; first < view.layout.pixels; first += inner) {
    for (int channel = 0; channel < view.layout.channels; ++channel) {
      for (int i = 0; i < inner; ++i) places->push_back({view.buffer, first + i, channel});
    }
  }
  return places;
}

View listed_view(const Shape& shape, Places places) {
  return {.shape = shape, .places = std::make_shared<const Places>(std::move(places))};
}

/// A Transpose that only moves the channel axis leaves the view plain.
std::optional<Layout> transposed_layout(const View& view, const op::Transpose& transpose, const Shape& result) {
  if (!view.is_plain()) return std::nullopt;
  const int channel_axis = axis_of(view.layout, view.shape).value_or(kNoAxis);
  if (channel_axis == kNoAxis && view.layout.channels != 1) return std::nullopt;
  int moved_axis = kNoAxis;
  int previous = -1;
  for (int axis = 0; axis < std::ssize(result); ++axis) {
    const int from = transpose.permutation[axis];
    if (from == channel_axis) moved_axis = axis;
    if (from == channel_axis || result[axis] == 1) continue;
    if (from < previous) return std::nullopt;
    previous = from;
  }
  return layout_along(result, moved_axis);
}

}  // namespace

View reshape_view(View view, const Shape& result) {
  view.shape = result;
  return view;
}

View transpose_view(const View& view, const op::Transpose& transpose, const Shape& result) {
  if (const auto layout = transposed_layout(view, transpose, result)) return {result, view.buffer, *layout};
  const auto from = list_places(view);
  Shape strides;
  for (const int axis : transpose.permutation) strides.push_back(split_at_axis(view.shape, axis).inner);
  Places places(from->size());
  Shape index(result.size());
  int64_t element = 0;
  for (Place& place : places) {
    place = (*from)[element];
    for (size_t axis = result.size(); axis-- > 0;) {
      element += strides[axis];
      if (++index[axis] < result[axis]) break;
      element -= strides[axis] * result[axis];
      index[axis] = 0;
    }
  }
  return listed_view(result, std::move(places));
}

View take_view(const View& view, const op::Take& take, const Place& fill, const Shape& result) {
  const AxisSplit split = split_at_axis(view.shape, take.axis);
  Places places;
  places.reserve(element_count(result));
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    for (const int64_t index : take.indices) {
      const int64_t first = (outer * split.size + index) * split.inner;
      for (int64_t i = 0; i < split.inner; ++i) places.push_back(index < 0 ? fill : view.at(first + i));
    }
  }
  return listed_view(result, std::move(places));
}

View concat_views(const std::vector<View>& views, const op::Concat& concat, const Shape& result) {
  const AxisSplit split = split_at_axis(result, concat.axis);
  Places places(element_count(result));
  int64_t offset = 0;
  for (const View& view : views) {
    const auto from = list_places(view);
    const int64_t count = view.shape[concat.axis] * split.inner;
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      std::copy_n(from->begin() + outer * count, count, places.begin() + outer * split.size * split.inner + offset);
    }
    offset += count;
  }
  return listed_view(result, std::move(places));
}

double lane_affinity(const View& view, int axis) {
  constexpr int kSamples = 256;
  const AxisSplit split = split_at_axis(view.shape, axis);
  if (split.size == 1) return 0;
  const Layout neighbours{split.outer * split.inner, split.size, split.inner};
  // The standard fixes this sequence, so a model compiles to the same bytes everywhere.
  std::minstd_rand random;
  const auto below = [&](int64_t count) { return static_cast<int64_t>(random()) % count; };
  int telling = 0;
  int sharing = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    const int64_t pixel = below(neighbours.pixels);
    const int64_t element = neighbours.element(pixel, below(split.size - 1));
    const Place a = view.at(element);
    const Place b = view.at(element + split.inner);
    // Padding, repeats and the seams of a Concat suit any axis.
    if (a.buffer != b.buffer || a == b) continue;
    ++telling;
    if (a.pixel == b.pixel) ++sharing;
  }
  return telling == 0 ? 0.5 : static_cast<double>(sharing) / telling;
}

int natural_axis(const View& view, const std::vector<int>& excluded) {
  int best = kNoAxis;
  double best_affinity = 0.3;
  for (int axis = 0; axis < std::ssize(view.shape); ++axis) {
    if (llvm::is_contained(excluded, axis)) continue;
    const double affinity = lane_affinity(view, axis);
    if (affinity <= best_affinity) continue;
    best = axis;
    best_affinity = affinity;
  }
  return best;
}

}  // namespace systola
