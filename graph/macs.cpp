#include "graph/macs.h"

#include <algorithm>

#include "support/integers.h"

namespace systola {

int64_t count_macs(const op::Conv& conv, const Shape& input, const Shape& weights, const Shape& result) {
  if (conv.original_macs != 0 || conv.transposed) return std::max<int64_t>(conv.original_macs, 0);
  int64_t macs = result[0] * weights[0] * weights[1];
  for (size_t axis = 0; axis < conv.strides.size(); ++axis) {
    // How many outputs read a position before `end`.
    const auto reading_before = [&](int64_t end) {
      return std::min(ceil_div(std::max<int64_t>(end, 0), conv.strides[axis]), result[axis + 2]);
    };
    int64_t pairs = 0;
    for (int64_t tap = 0; tap < weights[axis + 2]; ++tap) {
      const int64_t start = conv.pads_before[axis] - tap * conv.dilations[axis];
      pairs += reading_before(start + input[axis + 2]) - reading_before(start);
    }
    macs *= pairs;
  }
  return macs;
}

}  // namespace systola
