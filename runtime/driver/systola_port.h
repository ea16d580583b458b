#pragma once

// Turns real numbers into the vectors that a program reads, and back.

#include "systola_binary.h"
#include "systola_status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Where a tensor of shape [outer, channels, inner] lies in DRAM0. Its pixels count `outer` and then `inner`. Each has
/// whole vectors of its own, with a channel in each lane.
///
/// On the 8-bit core a value has one or two signed bytes, its digits, and is high + low / 256 less its zero point. Each
/// block of as many channels as there are lanes has a plane for each digit, high first, with a vector for each pixel.
struct SystolaPort {
  size_t offset_bytes;
  size_t outer;
  size_t channels;
  size_t inner;
  const float* scales;        ///< the real value is the stored one times its channel's; null when all are 1
  size_t digits;              ///< 0 on other cores
  const int8_t* zero_points;  ///< one for each block; null when all are 0
};

/// Rounds to the core's number format, and adds to `saturated` the values that are too large for it.
enum SystolaStatus systola_pack(const struct SystolaCore* core, const struct SystolaPort* port, const float* values,
                                const struct SystolaBuffer* dram0, size_t* saturated);

void systola_unpack(const struct SystolaCore* core, const struct SystolaPort* port, const struct SystolaBuffer* dram0,
                    float* values);

#ifdef __cplusplus
}
#endif
