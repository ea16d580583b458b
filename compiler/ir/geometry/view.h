#pragma once

#include <memory>
#include <vector>

#include "compiler/ir/contraction.h"
#include "compiler/ir/geometry/layout.h"
#include "graph/operations.h"

namespace systola {

constexpr BufferId kNoBuffer = -1;

/// Where one element lies. Without a buffer it is zero.
struct Place {
  BufferId buffer = kNoBuffer;
  int pixel = 0;
  int channel = 0;

  bool operator==(const Place&) const = default;
};

/// A tensor as the places of its elements. Reshape, Transpose, Take and Concat make new views and move no data.
struct View {
  Shape shape;
  /// A plain view is the whole of one buffer in this layout, and needs no list.
  BufferId buffer = kNoBuffer;
  Layout layout;
  std::shared_ptr<const std::vector<Place>> places;

  bool is_plain() const { return places == nullptr; }
  Place at(int64_t element) const {
    if (places) return (*places)[element];
    return {buffer, static_cast<int>(layout.pixel_of(element)), static_cast<int>(layout.channel_of(element))};
  }
};

View reshape_view(View view, const Shape& result);
View transpose_view(const View& view, const op::Transpose& transpose, const Shape& result);
View take_view(const View& view, const op::Take& take, const Place& fill, const Shape& result);
View concat_views(const std::vector<View>& views, const op::Concat& concat, const Shape& result);

/// From 0 to 1, how often neighbours along an axis share a pixel: how well it would serve as the channel axis.
double lane_affinity(const View& view, int axis);

/// The channel axis that moves the least data, or kNoAxis. It is none of `excluded`.
int natural_axis(const View& view, const std::vector<int>& excluded = {});

}  // namespace systola
