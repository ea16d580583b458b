#pragma once

#include <algorithm>
#include <cstdint>

#include "arch/metadata.h"
#include "support/integers.h"

namespace systola {

/// A port's shape as [outer, channels, inner]; its pixels count `outer` and then `inner`.
struct PortLayout {
  PortLayout(const Port& port, int array_size) {
    for (int axis = 0; axis < static_cast<int>(port.shape.size()); ++axis) {
      if (axis < port.channel_axis) outer *= port.shape[axis];
      if (axis == port.channel_axis) channels = port.shape[axis];
      if (axis > port.channel_axis) inner *= port.shape[axis];
    }
    blocks = ceil_div<int64_t>(channels, array_size);
    vectors_per_pixel = blocks * std::max(port.digits, 1);
  }

  int64_t pixels() const { return outer * inner; }
  int64_t vectors() const { return pixels() * vectors_per_pixel; }

  int64_t outer = 1;
  int64_t channels = 1;
  int64_t inner = 1;
  int64_t vectors_per_pixel = 1;
  int64_t blocks = 1;  ///< of as many channels as the array has lanes
};

}  // namespace systola
