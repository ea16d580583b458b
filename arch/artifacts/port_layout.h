#pragma once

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
    vectors_per_pixel = ceil_div<int64_t>(channels, array_size);
  }

  int64_t vectors() const { return outer * inner * vectors_per_pixel; }

  int64_t outer = 1;
  int64_t channels = 1;
  int64_t inner = 1;
  int64_t vectors_per_pixel = 1;
};

}  // namespace systola
