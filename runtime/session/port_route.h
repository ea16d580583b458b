#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "arch/artifacts/port_layout.h"

namespace systola {

/// Where each channel of each pixel of a port lies in a tensor of the host's.
///
/// A *run* is some neighbouring channels that are evenly spaced in the tensor, such as a row of a folded kernel. A
/// *stretch* is some neighbouring pixels that have the same runs, and are evenly spaced too, such as a row of a picture
/// without its padded ends. So each run of each stretch is one copy of a grid.
class PortRoute {
 public:
  /// To a tensor in the port's own order.
  explicit PortRoute(const PortLayout& layout);

  /// `places` has a number for each element of the port: one more than its index in the tensor, or 0 if it is padding.
  PortRoute(const PortLayout& layout, std::span<const float> places);

  /// Some of the port's pixels, each with its channels side by side.
  struct Tile {
    float* floats = nullptr;
    ptrdiff_t pixel_step = 0;
    ptrdiff_t first_pixel = 0;
    ptrdiff_t pixels = 0;
  };

  void gather(const float* tensor, const Tile& tile) const;

  /// For a route without padding.
  void scatter(const Tile& tile, float* tensor) const;

 private:
  static constexpr int32_t kPadding = INT32_MIN;

  struct Run {
    int32_t first_channel = 0;
    int32_t channels = 1;
    int32_t offset = 0;  ///< from the pixel's place in the tensor, or kPadding
    int32_t step = 1;

    auto operator<=>(const Run&) const = default;
  };

  struct Stretch {
    int32_t first_pixel = 0;
    int32_t pixels = 1;
    int32_t place = 0;  ///< of its first pixel
    int32_t step = 0;
    uint32_t pattern = 0;
  };

  static std::vector<Run> find_runs(std::span<const int32_t> offsets);

  template <typename Copy>
  void for_each_grid(const Tile& tile, Copy copy) const;

  std::vector<std::vector<Run>> patterns_;
  std::vector<Stretch> stretches_;
};

}  // namespace systola
