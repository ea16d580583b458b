#pragma once

#include <span>
#include <vector>

#include "runtime/port.h"
#include "runtime/session/port_route.h"
#include "runtime/session/port_simd.h"

namespace systola {

/// Goes between a tensor of the host's and a port's stored bytes along a route, a tile at a time, so that nothing in
/// between leaves the cache. The bits, the overflows and the refusals are those of `pack_port` and `unpack_port`.
///
/// `pack_port` divides in double precision. This multiplies in float32, which finds the same word unless the value lies
/// very near the middle between two, and gives those values and the ones that saturate to `pack_port`'s arithmetic.
class PortCodec {
 public:
  /// Whether the port has words of 8 or 16 bits, and scales that are far from the ends of float32.
  static bool suits(const Port& port, const Architecture& arch);

  PortCodec(Port port, const Architecture& arch, PortRoute route);

  Bytes pack(const float* tensor, Overflow& overflow) const;

  /// Writes the elements that the route leads to.
  void unpack(std::span<const uint8_t> stored, float* tensor) const;

 private:
  /// The channels of one strip.
  struct Lanes {
    ptrdiff_t first_channel = 0;
    ptrdiff_t count = 0;       ///< fewer than a strip's only at the end of an odd vector
    ptrdiff_t first_byte = 0;  ///< in the first pixel
    int zero_point = 0;
    int zero_word = 0;  ///< which stands for the value 0
    PortStrip::Floats to_fixed{};
    PortStrip::Floats addends{};
    PortStrip::Floats from_word{};
  };

  void add_lanes(ptrdiff_t first_channel, ptrdiff_t count, ptrdiff_t first_byte, int zero_point);
  void fill_unused_lanes(const PortRoute::Tile& tile, uint8_t* stored) const;
  bool quantize(const PortRoute::Tile& tile, const Lanes& lanes, uint8_t* stored, uint16_t* doubts) const;
  void settle(const PortRoute::Tile& tile, ptrdiff_t pixel, const Lanes& lanes, const uint16_t* doubts, uint8_t* stored,
              Overflow& overflow) const;
  void dequantize(const uint8_t* stored, const Lanes& lanes, const PortRoute::Tile& tile) const;

  Port port_;
  const NumberFormat* format_;
  PortLayout layout_;
  PortRoute route_;
  PortStrip strip_;  ///< of a whole tile
  std::vector<Lanes> lanes_;
  int margin_ = 0;  ///< more than float32 can be wrong by, in the last place of a fixed-point number
  size_t stored_bytes_ = 0;
};

}  // namespace systola
